"""A site's tables other than its options, by either way in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from cronloupe_core.access.database.columns import TableShape
from cronloupe_core.access.interfaces import Options
from cronloupe_core.access.tables.reads import Condition, Read, among, count, equals
from cronloupe_core.base.errors import ChangedSince, Refused
from cronloupe_core.base.together import together
from cronloupe_core.model.tables import AtLeast, Cell, Cells, TableChange

BATCH = 500
HAS_CHANGED = "it has changed since"
HAS_TWIN = "an identical job is in the queue, and would run twice"

T = TypeVar("T")


class Tables(ABC):
    def __init__(self, options: Callable[[], Options]) -> None:
        self._options = options

    @property
    def options(self) -> Options:
        """The same site's options, which know its prefix, charset and database."""
        return self._options()

    def own(self, name: str) -> str | None:
        """The site's table of this name, without its prefix, if there is one."""
        return self.find(self.options.install.prefix + name)

    def shared(self, name: str) -> str | None:
        """The same for a table that all sites of a network share."""
        return self.find(self.options.install.base_prefix + name)

    def find(self, name: str) -> str | None:
        """The table as this server spells it: some store names in lower case."""
        names = self._names()
        return next((found for found in (name, name.lower()) if found in names), None)

    @abstractmethod
    def read(self, read: Read) -> Sequence[Sequence[Any]]:
        """Every cell is text or None."""

    def read_all(self, reads: Iterable[Read]) -> Sequence[Sequence[Sequence[Any]]]:
        """In one request or round trip, and in this order."""
        return together(*(partial(self.read, read) for read in reads))

    def expect(self, reads: Iterable[Read]) -> None:  # noqa: B027
        """A hint that these reads will follow the next refresh."""

    def count(self, name: str, *where: Condition, cap: int | None = None) -> int:
        """Counting stops at `cap`, and the answer is then an `AtLeast`."""
        if cap is None:
            return int(self.read(Read(name, [count()], where))[0][0])
        # The index that finds the rows has this column too, so no row need be read.
        sample = Read(name, [where[0][0].field], where, limit=cap + 1)
        found = int(self.read(Read(sample, [count()]))[0][0])
        return AtLeast(cap) if found > cap else found

    def matching(
        self, name: str, columns: Sequence[str], *where: Condition, is_routine: bool = False
    ) -> list[dict[str, Cell]]:
        """Rows as a `TableChange` takes them."""
        found = self.read(Read(name, columns, where, is_routine=is_routine, as_stored=True))
        return [dict(zip(columns, row, strict=True)) for row in found]

    def refuse_shared_ids(self, name: str, key: str, ids: Sequence[int]) -> None:
        """Refuses a change by id where a table has lost its key and repeats one of the ids."""
        if not ids or key in self.shape(name).unique:
            return
        reads = (Read(name, [key, count()], [among(key, part)], [key]) for part in batches(ids))
        counts = [row for found in self.read_all(reads) for row in found]
        if shared := [int(number) for number, times in counts if int(times) > 1]:
            raise Refused(
                f"Several rows of {name} have the {key} {min(shared)}, so the change would hit "
                "them all. Nothing was changed. Give the table back its primary key and "
                "AUTO_INCREMENT."
            )

    def hold(self, changes: Sequence[TableChange]) -> bool:
        """Whether the changes went through. They were one transaction, so the first tells."""
        change = next((change for change in changes if change.key in change.row), None)
        if change is None:
            return True
        cells, is_row = change.after or change.row, equals(change.key, change.row[change.key])
        found = self.matching(change.table, list(cells), is_row)
        return (as_texts(cells) in found) == bool(change.after)

    def apply(self, changes: Sequence[TableChange]) -> bool:
        """Makes all of them, or none and returns False where a row is not as `before` says."""
        if (obstacles := self._write(changes)) == {HAS_TWIN}:
            raise ChangedSince(
                "An identical job has been scheduled since, so this would make it run twice. "
                "Nothing was changed."
            )
        return not obstacles

    @abstractmethod
    def shape(self, name: str, fresh: bool = False) -> TableShape: ...

    @abstractmethod
    def text_cell(self, data: bytes) -> Any:
        """Returns a cell for a `TableChange` that WordPress will read as these bytes."""

    @abstractmethod
    def blocked(self, changes: Sequence[TableChange]) -> Iterable[tuple[TableChange, str]]:
        """The changes that could not be made now, each with the reason."""

    @abstractmethod
    def purge(self, *reads: Read) -> int:
        """Deletes the rows of each read for good. Returns how many the first one had."""

    @abstractmethod
    def _write(self, changes: Sequence[TableChange]) -> set[str]:
        """Returns the reasons for which it made none of them."""

    @abstractmethod
    def _names(self) -> Collection[str]: ...


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def as_texts(cells: Cells) -> dict[str, Cell]:
    return {name: None if cell is None else str(cell) for name, cell in cells.items()}
