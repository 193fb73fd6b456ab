"""`undo`."""

from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.spec import SITE, WRITE, Command
from cronloupe_core.operations.journal import UndoChanges

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def _undo(context: Context) -> None:
    words = context.line.words
    if words and not (words[0].isdecimal() and len(words[0]) < 18):
        raise InvalidInput(f"'{words[0]}' is not the number of a change. See 'history'.")

    def undo(site: "Site") -> None:
        context.snapshot(site, database_only=True)
        context.apply(site, UndoChanges([*map(int, words)]))

    context.each_site(undo)


COMMANDS = (
    Command(
        "undo",
        "Take back the last change that was made to the site from this computer.",
        _undo,
        "[NUMBER]",
        options=(*WRITE, *SITE),
        details="Undoing again goes further back. Work that was done since is kept.",
        examples=("undo --dry-run", "undo"),
    ),
)
