"""Finding what looks like a password or a key in arguments or in a message, and hiding it."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, islice
from urllib.parse import quote, quote_plus

from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.model.cron.event import NO_ARGS, Event

# After a quote: it is not the one that closes a serialized string.
_INSIDE_STRING = rb"(?!;(?:[a-z][:;]|\}))"
# What follows a telling name: in a PHP array, in PHP code, in JSON, or in a URL's query.
_VALUE = (
    rb'(?:[_-]?key)?(?:";s:(?P<size>[4-9]|[1-9]\d{1,7}):"'
    rb"""|['"]? ?=>? ?['"]%b(?P<quoted>[^'"\n]{4,})"""
    rb'|(?:" ?: ?"%b|=)(?P<secret>[^&"\s]{4,}))'
) % (_INSIDE_STRING, _INSIDE_STRING)
# Before "key", these make it a secret, unlike "cache" or "meta".
_KEY_KINDS = (
    *(b"api", b"app", b"auth", b"access", b"account", b"client", b"consumer", b"encryption"),
    *(b"licen[sc]e", b"master", b"private", b"signing", b"subscription"),
)
_NAMES = (
    rb"pass(?:word|wd|phrase|(?<![a-z]pass))",
    rb"pwd",
    rb"secret",
    rb"token",
    rb"authorization",
    rb"key(?:(?<=[?&]key)%b)" % b"".join(b"|(?<=%bkey)|(?<=%b.key)" % (k, k) for k in _KEY_KINDS),
)
_SHAPES = (
    rb"k_(?<=[sr]k_)(?<![a-z][sr]k_)(?:live|test)_(?P<secret>\w{8,})",  # Stripe
    rb"whsec_(?P<secret>\w{8,})",
    rb"gh[pousr]_(?P<secret>\w{30,})",
    rb"github_pat_(?P<secret>\w{30,})",
    rb"xox[abprs]-(?P<secret>[\w-]{10,})",  # Slack
    rb"hooks\.slack\.com/services/(?P<secret>[\w/]{10,})",
    rb"telegram\.org/bot\d{1,20}:(?P<secret>[\w-]{20,})",
    rb"akia(?<!\wakia)(?P<secret>[a-z2-7]{16})(?!\w)",  # Amazon
    rb"eyj(?<![\w-]eyj)[\w-]{8,}+\.(?P<secret>eyj[\w.-]{8,})",  # A JSON web token
    rb"bearer (?P<secret>[\w.~+/=-]{16,})",
    rb"private key-----(?P<secret>[a-z0-9+/=\s]{16,})",
    rb'://[^/:@\s"]{0,100}:(?P<secret>[^/@\s"]{1,200})@',
    rb"://(?<!ftp://)(?<!ssh://)(?P<secret>[\w-]{24,200}):?@",  # A token in place of the user
)

# A message spells a pair in many more ways: JSON within JSON, headers, var_dump, print_r, XML.
# It may have been cut short, and its line ends may be written \n.
_GAP = rb"(?>(?:\s|\\[nrt]){0,20})"
_QUERY_NAMES = (rb"sig(?<=[?&]sig)", rb"auth(?<=[?&]auth)")
_TEXT_NAMES = (*_NAMES, rb"signature", rb"cookie", rb"credentials?", *_QUERY_NAMES)
_TEXT_VALUE = (
    rb"""(?:[_-]?key)?(?:\\{0,3}['"]\]?|\]|&quot;)?(?: provided)? {0,20}+"""
    rb"""(?P<sign>=>|=(?!=)|%3d|:(?!:)|>|;s:\d{1,8}:|(?<=['"]),(?= ?'))"""
    + _GAP
    + rb"(?:string\(\d{1,8}\) )?(?:(?:basic|bearer|digest|token) )?"
    rb"""(?:(?P<quote>\\{0,3}['"]|&quot;)(?P<quoted>(?>(?:(?!(?P=quote))\\?.)*))"""
    rb"""|(?P<secret>(?>(?:[^\s&"<\\]++|\\(?!")|&(?![\w;%.-]{1,40}=)|<(?![/b]))+)))"""
)
_TEXT_SHAPES = (
    rb""":(?:\\?/){2}[^/:\s"]{0,100}:(?!\d{1,5}(?:[/\\?:,.)'"\s]|$))"""
    rb"""(?P<secret>[^@\s"]{1,200}+(?>(?:@[^/@\s"]{0,200}(?=@))*))(?:@|$)""",
    rb"--(?:password|token|secret|api-key) (?P<secret>[^\s-]\S*)",
    rb"identified by '(?P<secret>[^']+)",
    rb"sk-(?<![\w-]sk-)(?P<secret>[\w-]{20,})",  # OpenAI and others
    rb"discord(?:app)?\.com/api/webhooks/(?P<secret>[\w/-]{10,})",
    rb"private key-----(?P<secret>[a-z0-9+/=\s\\]{16,})",
)
# What follows a colon in prose: "Invalid token: expired", "(using password: YES)".
_PROSE = re.compile(rb"[a-z]{1,12}[.,;)]*|\W+|\d{1,3}\W*")
_NO_PASSWORD = re.compile(rb"(?:yes|no|null)[.,;)]*|\W+|\d{1,3}\W*")
# JSON can spell a lone surrogate. Those outside the range that `to_text` uses have no bytes.
_HALF_A_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_STARS = b"****"
_MOST_OWN_SECRETS = 100
_TRACE_CHARS = 15  # How much of an argument PHP quotes in a stack trace.


@cache
def _patterns() -> list[re.Pattern[bytes]]:
    """For lower-case text. Each starts with a literal: far faster than one alternation."""
    return [re.compile(pattern) for pattern in (*(name + _VALUE for name in _NAMES), *_SHAPES)]


@cache
def _text_patterns() -> list[re.Pattern[bytes]]:
    pairs = (name + _TEXT_VALUE for name in _TEXT_NAMES)
    return [re.compile(pattern, re.DOTALL) for pattern in (*pairs, *_TEXT_SHAPES, *_SHAPES)]


def text_rules() -> dict[str, object]:
    """What `masked_text` goes by, for the companion to apply on the server."""
    return {
        "patterns": [each.pattern.decode() for each in _text_patterns()],
        "prose": _PROSE.pattern.decode(),
        "no_password": _NO_PASSWORD.pattern.decode(),
    }


def masked(args: bytes) -> bytes:
    """The same object if nothing is hidden. Stars stand byte for byte, so the result parses."""
    if not (spans := list(_argument_spans(args))):
        return args
    hidden = bytearray(args)
    done = 0
    for start, end in sorted(spans):
        start, done = max(start, done), max(end, done)
        hidden[start:done] = b"*" * (done - start)
    return bytes(hidden)


def masked_text(text: str, args: bytes = b"") -> str:
    """A site's message without its secrets, nor those among the `args` of the job that said it."""
    data = to_bytes(_HALF_A_CHARACTER.sub("\ufffd", text))
    lower = data.lower()
    spans = [
        span
        for pattern in _text_patterns()
        for match in pattern.finditer(lower)
        if (span := _text_span(match))
    ]
    for start, end in islice(_argument_spans(args), _MOST_OWN_SECRETS):
        secret = args[start:end]
        spellings = (quote(secret, safe=""), quote_plus(secret), json.dumps(to_text(secret))[1:-1])
        for spelling in {secret, secret[:_TRACE_CHARS] + b"...", *map(to_bytes, spellings)}:
            at = -len(spelling)
            while (at := data.find(spelling, at + len(spelling))) >= 0:
                spans.append((at, at + len(spelling)))
    parts: list[bytes] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [data[done:start], _STARS]
        done = max(done, end)
    return to_text(b"".join([*parts, data[done:]]))


def _text_span(match: re.Match[bytes]) -> tuple[int, int] | None:
    found = match.groupdict()
    if not found["secret"]:
        return match.span("quoted") if found["quoted"] else None
    harmless = _NO_PASSWORD if match[0].startswith((b"pass", b"pwd")) else _PROSE
    if found.get("sign") == b":" and harmless.fullmatch(found["secret"]):
        return None
    return match.span("secret")


def _argument_spans(args: bytes) -> Iterator[tuple[int, int]]:
    text = args.lower()
    return filter(None, (_span(match) for each in _patterns() for match in each.finditer(text)))


def _span(match: re.Match[bytes]) -> tuple[int, int] | None:
    if match.lastgroup != "size":
        return match.span(match.lastgroup or "secret")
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
