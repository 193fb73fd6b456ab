"""The option `cron`, as it was last read or written."""

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.row import CronRow, read_row
from cronloupe_core.model.cron.splice import Piece, join, splice


class StoredRow:
    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        # The same object for as long as the row is unchanged. None where the site has none.
        self.data: bytes | None = None
        self._parsed: tuple[bytes | None, CronRow | str] | None = None

    @property
    def events(self) -> tuple[Event, ...]:
        """Empty where the row is unreadable."""
        return () if isinstance(row := self._parse(), str) else row.events

    @property
    def error(self) -> str | None:
        return row if isinstance(row := self._parse(), str) else None

    def parsed(self) -> CronRow:
        if isinstance(row := self._parse(), str):
            raise UnreadableData(row)
        return row

    def accept(self, data: bytes | None) -> bool:
        """Take bytes that were just read, and tell whether the row has changed."""
        before, self.data = self.data, data
        return data is not before

    def reload(self) -> bool:
        return self.accept(self._access.options.read_cron(self.data))

    def swap(self, change: Change) -> bool:
        """False, with nothing written, where the site has changed the row since it was read."""
        pieces: list[Piece]
        if change.rewrite:
            new, pieces = change.rewrite.after, [change.rewrite.after]
        else:
            row = self.parsed()
            pieces = splice(row, change.removed, change.added)
            new = join(row.data, pieces)
            if row.data is not self.data:  # The site had no row, or a blank one.
                pieces = [new]
        self._access.options.check_fits(self.data, new, pieces)
        return self._access.options.swap_cron(self.data, new, pieces) and self.accept(new)

    def _parse(self) -> CronRow | str:
        if not self._parsed or self._parsed[0] is not self.data:
            earlier = self._parsed[1] if self._parsed else None
            try:
                row = read_row(self.data, earlier if isinstance(earlier, CronRow) else None)
                self._parsed = (self.data, row)
            except UnreadableData as error:
                self._parsed = (self.data, str(error))
        return self._parsed[1]
