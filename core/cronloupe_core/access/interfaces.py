"""What each way into a site provides. Every call takes and gives plain values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from cronloupe_core.base.profile import Profile
from cronloupe_core.model.blogs import Blog
from cronloupe_core.model.cron.splice import Piece
from cronloupe_core.model.options import OptionRow, RowChange, TableKind
from cronloupe_core.model.tables import Cell, TableChange

if TYPE_CHECKING:
    from cronloupe_core.access.install import Install
    from cronloupe_core.access.site_access import SiteAccess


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


@dataclass(frozen=True)
class AtLeast:
    """In place of a list of values: a cell that is not null, and not below this."""

    lowest: int | str


Among = Collection[Cell] | AtLeast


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
    """See `Charset`."""

    is_certain: bool

    def work_out(self) -> bool: ...

    def learn(self, name: str) -> None: ...

    def check_stated(self) -> None: ...

    def check_storable(self, data: bytes) -> None: ...


class Options(Protocol):
    """A site's options and its network's. See `OptionStore`."""

    install: "Install"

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


class PluginTables(Protocol):
    """Rows of plugins' own tables, as text. See `table_rows`."""

    def find(self, name: str) -> str | None: ...

    def columns(self, name: str, fresh: bool = True) -> Sequence[str]: ...

    def matching(
        self, name: str, columns: Sequence[str], /, **among: Among
    ) -> list[dict[str, Cell]]: ...

    def refuse_shared_ids(self, name: str, key: str, ids: Sequence[int]) -> None: ...

    def apply(self, changes: Sequence[TableChange]) -> bool: ...

    def hold(self, changes: Sequence[TableChange]) -> bool: ...

    def blocked(self, changes: Sequence[TableChange]) -> Iterable[tuple[TableChange, str]]: ...


class NetworkAccess(Protocol):
    """The sites of a network, through the connection of one of them."""

    def blogs(self) -> list[Blog]: ...

    def member(self, profile: Profile, blog: Blog) -> "SiteAccess": ...

    def fetch(self, known: Mapping[int, Known], patterns: tuple[str, ...]) -> dict[int, Fetched]:
        """By blog id, for members of one network, in a round trip or two."""
