"""What each way into a site provides. Every call takes and gives plain values."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cronloupe_core.access.database.install import Install
from cronloupe_core.base.profile import Profile
from cronloupe_core.model.cron.splice import Piece
from cronloupe_core.model.options import OptionRow, RowChange, TableKind


@dataclass(frozen=True)
class Fetched:
    """All that a snapshot needs of the options."""

    rows: tuple[OptionRow, ...]
    cron: bytes | None
    checksum: int

    @property
    def is_ascii(self) -> bool:
        """If so, it reads the same in every charset."""
        return (self.cron or b"").isascii() and all(row.value.isascii() for row in self.rows)


class Known(NamedTuple):
    """What need not be sent again. Whichever is unchanged comes back as the same object."""

    fetched: Fetched | None
    cron: bytes | None


class DatabaseSession(Protocol):
    """The site's database and its clock. The sites of a network share one."""

    profile: Profile
    connection_id: int  # 0 where no connection lasts from one call to the next.

    @property
    def tables(self) -> frozenset[str]: ...

    @property
    def clock_offset(self) -> float: ...

    def now(self) -> float: ...

    def forget_tables(self) -> None: ...

    def transaction(self) -> AbstractContextManager[None]:
        """It may do nothing, so each write must be safe alone."""

    def close(self) -> None: ...


class CharsetRules(Protocol):
    """See `Charset`. The defaults suit a connection that is WordPress's own."""

    is_certain: bool = True

    def work_out(self) -> bool:
        return False

    def learn(self, name: str) -> None:
        return

    def check_stated(self) -> None:
        return

    def check_storable(self, data: bytes) -> None:
        return


class Options(Protocol):
    """A site's options and its network's. See `OptionStore`."""

    install: Install

    @property
    def database(self) -> DatabaseSession: ...

    @property
    def charset(self) -> CharsetRules: ...

    def read(self, *names: str, kind: TableKind = "options") -> dict[str, OptionRow]: ...

    def names_containing(self, text: str, most: int) -> list[str]: ...

    def network_id(self) -> int: ...

    def read_cron(self, known: bytes | None = None) -> bytes | None: ...

    def check_rights(self) -> None: ...

    def check_fits(self, old: bytes | None, new: bytes, pieces: Sequence[Piece]) -> None: ...

    def swap_cron(self, old: bytes | None, new: bytes, pieces: Sequence[Piece]) -> bool: ...

    def holds(self, row: OptionRow) -> bool: ...

    def apply(self, change: RowChange) -> bool: ...
