"""The fast way through a cron row: one regular expression match for each well-formed event.

The expression cannot tell where arguments end, because they may hold text that looks like the
format. So each cut is proved: the event's key is the md5 of exactly its arguments' bytes, and every
stated length and count must agree. Whatever fails the proof is left to the exact parser.
"""

import re
from hashlib import md5

from cronloupe_core.base.text import to_text
from cronloupe_core.model.cron.event import Event

_EVENT = re.compile(
    rb"""
    (?>i:([1-9]\d{0,17}+);a:([1-9]\d{0,8}+):\{|)
    (s:\d{1,4}+:"[^"]{0,999}+";a:[1-9]\d{0,8}+:\{)?
    s:32:"(.{32})";
    (a:[23]:\{s:8:"schedule";(?:b:0|s:\d{1,3}+:"[^"]{1,999}+");)s:4:"args";
    (a:(?:[^}]*+\}++)+?)
    (?=(?>i:\d++;a:\d++:\{|)(?:s:\d++:"[^"]{0,999}+";a:\d++:\{)?s:32:".{32}";a:.:\{s:8:"schedule"
      |s:7:"version";i:2;\}\Z|\Z)
    """,
    re.VERBOSE | re.DOTALL,
)
_INTERVAL = b's:8:"interval";i:'
_ENDINGS = (b"}", b"}}", b"}}}")


def _repeats_a_key(bucket: list[Event], hooks_declared: int) -> bool:
    families = {(event.hook, event.sig) for event in bucket}
    return len(families) < len(bucket) or len({hook for hook, _ in families}) < hooks_declared


class Scanner:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._hooks: dict[bytes, tuple[str, int]] = {}
        self._schedules: dict[bytes, str | None] = {b'a:2:{s:8:"schedule";b:0;': None}

    def scan(
        self, position: int, limit: int, events: list[Event], starts: list[int], firsts: list[int]
    ) -> int:
        """Read up to `limit` whole timestamps, and return the offset where it stopped.

        For each timestamp, `starts` gains its offset and `firsts` the index of its first event.
        """
        data, match_at, new = self._data, _EVENT.match, tuple.__new__
        hooks, schedules = self._hooks, self._schedules
        start, first = position, len(events)
        time = hooks_declared = hooks_left = keys_left = 0
        hook = ""
        try:
            while limit and (match := match_at(data, position)):
                when, hook_count, hook_head, key, entry_head, body = match.groups()
                if (when is None) != bool(hooks_left or keys_left):
                    break
                if (hook_head is None) != (keys_left > 0):
                    break
                if when:
                    time = int(when)
                    hooks_left = hooks_declared = int(hook_count)
                if hook_head:
                    hook, keys_left = hooks.get(hook_head) or self._hook(hook_head)
                    hooks_left -= 1
                keys_left -= 1
                ending = _ENDINGS[0 if keys_left else 1 if hooks_left else 2]
                if not body.endswith(ending):
                    break
                schedule = (
                    schedules[entry_head] if entry_head in schedules else self._schedule(entry_head)
                )
                args, interval = body[: -len(ending)], None
                if schedule:
                    args, _, digits = args.rpartition(_INTERVAL)
                    interval = int(digits[:-1])
                    if digits != b"%d;" % interval:
                        break
                sig = md5(args, usedforsecurity=False).hexdigest()
                if key.decode() != sig:
                    break
                events.append(
                    new(Event, (time, hook, sig, schedule, interval, args, None, None, 0))
                )
                position = match.end()
                if not (hooks_left or keys_left):
                    if len(events) - first > 1 and _repeats_a_key(events[first:], hooks_declared):
                        break
                    starts.append(start)
                    firsts.append(first)
                    start, first = position, len(events)
                    limit -= 1
        except ValueError:
            pass
        del events[first:]
        return start

    def _hook(self, head: bytes) -> tuple[str, int]:
        size, name, count = head.split(b'"')
        if int(size[2:-1]) != len(name):
            raise ValueError
        self._hooks[head] = (to_text(name), int(count[3:-2]))
        return self._hooks[head]

    def _schedule(self, head: bytes) -> str:
        declared, _, size, name, _ = head.split(b'"')
        if declared != b"a:3:{s:8:" or size != b";s:%d:" % len(name) or name == b"0":
            raise ValueError
        self._schedules[head] = to_text(name)
        return to_text(name)
