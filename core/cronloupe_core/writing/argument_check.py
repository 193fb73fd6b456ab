"""An event's key is the md5 of its arguments as the site's PHP spells them. In doubt, ask it."""

import math
from collections.abc import Iterator
from decimal import Decimal

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import to_bytes
from cronloupe_core.model.cron.change import Change
from cronloupe_core.php.serialized import Reader
from cronloupe_core.reading.reader import SiteReader


def check_arguments(reader: SiteReader, change: Change) -> None:
    """Without the bridge, PHP is taken to have its default settings."""
    if not reader.access.bridge or change.rewrite:
        return
    charset, moved = reader.access.options.charset, {event.family for event in change.removed}
    new = [event for event in change.added if event.family not in moved and not event.problem]
    floats = [number for event in new if b";d:" in event.args for number in _floats(event.args)]
    needs_charset = not all((to_bytes(event.hook) + event.args).isascii() for event in new)
    if needs_charset:
        charset.work_out()
    if floats or (needs_charset and not charset.is_certain):
        reader.php.refresh(reader.store.editable(), reader.settings)
    if not (code := reader.php.code):
        return
    charset.learn(code.charset)
    for number in floats:
        if code.float_digits > 0 and not _is_spelt_so(number, code.float_digits):
            raise Refused(
                f"The site's PHP spells the number {number} another way (serialize_precision is "
                f"{code.float_digits}), so WordPress could never remove this event. Nothing was "
                f'changed. Give it as the text "{number}", or set serialize_precision to -1.'
            )


def _floats(args: bytes) -> Iterator[str]:
    reader = Reader(args)
    reader.value()
    return (value.head[2:-1].decode() for value in reader.numbered if value.kind == b"d")


def _is_spelt_so(number: str, digits: int) -> bool:
    if not math.isfinite(value := float(number)):
        return True
    exact = Decimal(f"{value:.{digits}g}")
    has_exponent = not -5 < exact.adjusted() < digits
    return exact == Decimal(number) and has_exponent == ("E" in number)
