"""Finding what looks like a password or a key in an event's arguments, and hiding it."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate

from cronloupe_core.model.cron.event import NO_ARGS, Event

# What follows a telling name: in a PHP array, in JSON, or in a URL's query.
_VALUE = (
    rb'(?:[_-]?key)?(?:";s:(?P<size>[4-9]|[1-9]\d{1,7}):"'
    rb'|(?:" ?: ?"|=)(?P<secret>[^&"\s]{4,}))'
)
_NAMES = (
    rb"pass(?:word|wd|phrase|(?<![a-z]pass))",
    rb"pwd",
    rb"secret",
    rb"token",
    rb"authorization",
    rb"key(?:(?<=[?&]key)|(?<=apikey)|(?<=api.key)|(?<=auth.key)|(?<=access.key)|(?<=accesskey)"
    rb"|(?<=private.key)|(?<=privatekey)|(?<=licen[sc]e.key)|(?<=licen[sc]ekey))",
)
_SHAPES = (
    rb"k_(?<=[^a-z][sr]k_)(?:live|test)_(?P<secret>\w{8,})",  # Stripe
    rb"whsec_(?P<secret>\w{8,})",
    rb"gh[pousr]_(?P<secret>\w{30,})",
    rb"github_pat_(?P<secret>\w{30,})",
    rb"xox[abprs]-(?P<secret>[\w-]{10,})",  # Slack
    rb"hooks\.slack\.com/services/(?P<secret>[\w/]{10,})",
    rb"akia(?<!\wakia)(?P<secret>[a-z2-7]{16})(?!\w)",  # Amazon
    rb"eyj(?<![\w-]eyj)[\w-]{8,}+\.(?P<secret>eyj[\w.-]{8,})",  # A JSON web token
    rb"bearer (?P<secret>[\w.~+/=-]{16,})",
    rb"private key-----(?P<secret>[a-z0-9+/=\s]{16,})",
    rb'://[^/:@\s"]{0,100}:(?P<secret>[^/@\s"]{1,200})@',
)


@cache
def _patterns() -> list[re.Pattern[bytes]]:
    """For lower-case text. Each starts with a literal: far faster than one alternation."""
    return [re.compile(pattern) for pattern in (*(name + _VALUE for name in _NAMES), *_SHAPES)]


def masked(args: bytes) -> bytes:
    """The same object if nothing is hidden. Stars stand byte for byte, so the result parses."""
    text = args.lower()
    spans = [_span(match) for pattern in _patterns() for match in pattern.finditer(text)]
    if not any(spans):
        return args
    hidden = bytearray(args)
    done = 0
    for start, end in sorted(filter(None, spans)):
        start, done = max(start, done), max(end, done)
        hidden[start:done] = b"*" * (done - start)
    return bytes(hidden)


def _span(match: re.Match[bytes]) -> tuple[int, int] | None:
    if match["secret"]:
        return match.span("secret")
    end = match.end() + int(match["size"])
    return (match.end(), end) if match.string.startswith(b'";', end) else None


def hooks_with_secrets(by_hook: Mapping[str, Sequence[Event]]) -> list[str]:
    """Searches all arguments as one text, and leaves a hook at its first secret."""
    hooks = list(by_hook)
    texts = [b"".join([e.args for e in events if e.args != NO_ARGS]) for events in by_hook.values()]
    ends = list(accumulate(map(len, texts)))
    text = b"".join(texts).lower()
    found = set()
    for pattern in _patterns():
        position = 0
        while match := pattern.search(text, position):
            position = match.end()
            if _span(match):
                found.add(index := bisect_right(ends, match.start()))
                position = ends[index]
    return [hooks[index] for index in sorted(found)]
