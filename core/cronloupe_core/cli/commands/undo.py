"""`undo`."""

from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.spec import SITE, WRITE, Command

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def _undo(context: Context) -> None:
    words = context.line.words
    if words and not (words[0].isdecimal() and len(words[0]) < 18):
        raise InvalidInput(f"'{words[0]}' is not the number of a change. See 'history'.")
    entry_id = int(words[0]) if words else None

    def undo(site: "Site") -> None:
        context.snapshot(site, database_only=True)
        if context.dry_run:
            context.show_change(site.undo(entry_id, dry_run=True).change)
            return
        asks = context.must_confirm(site)
        with context.writing(
            site, site.undo(entry_id, dry_run=True).change.summary if asks else ""
        ):
            result = site.undo(entry_id, context.write_options, context.progress)
        context.report(result, f"{result.change.summary}.")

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
