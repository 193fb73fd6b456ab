"""How a write ended on each of its sites, in the past tense."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import Cancelled
from cronloupe_core.base.text import count
from cronloupe_core.model.result import RUN_STATES, Outcome, Result
from cronloupe_core.operations.narrowing import extent
from cronloupe_gui.kit.checklist import Checklist, ListedRow
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.messages import Offer, error_title
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Write

_IRREGULAR = {
    "Run": "Ran",
    "Undo": "Undid",
    "Undo:": "Undid:",
    "Hold": "Held",
    "Make": "Made",
    "Drop": "Dropped",
    "Send": "Sent",
    "Stop": "Stopped",
    "Rebuild": "Rebuilt",
    **{same: same for same in ("Put", "Set", "Reset", "Spread")},
}


def past_tense(summary: str) -> str:
    """From "Delete 3 events" to "Deleted 3 events"."""
    verb, space, rest = summary.removeprefix("Force ").partition(" ")
    regular = verb[:-1] + "ied" if verb.endswith("y") else verb.removesuffix("e") + "ed"
    return _IRREGULAR.get(verb, regular) + space + rest


def site_news(result: Result) -> str:
    said = result.report or f"{past_tense(result.summary)}."
    if result.outcome is Outcome.UNCHANGED:
        said = result.report or "Nothing needed changing."
    elif _needs_a_look(result) and not result.report:
        said = f"{past_tense(result.summary)}, not yet confirmed."
    elif result.outcome is Outcome.UNCONFIRMED and not result.report:
        said = f"Saved: {said[0].lower()}{said[1:]}"
    doubt = "" if result.is_watched else result.doubt
    return " ".join(filter(None, (said, doubt, *result.change.notes)))


def _needs_a_look(result: Result) -> bool:
    """A watched change needs no look, since the window says so if it is lost."""
    return result.outcome is Outcome.UNCONFIRMED and not result.is_watched


def headline(write: Write, results: Mapping[Session, Result]) -> str:
    """For a write to several sites. It counts only what was really changed."""
    changed = [each for each in results.values() if each.outcome is not Outcome.UNCHANGED]
    sites = count(len(write.operations), "site")
    if not changed:
        has_failed = len(results) < len(write.operations)
        return "No site was changed" if has_failed else f"Nothing needed changing on {sites}"
    what = write.offers_undo and extent([(each, ()) for each in changed])
    some = f"{len(changed):,} of " * (len(changed) < len(write.operations))
    if any(each.having(*RUN_STATES) for each in changed):
        return f"Reached {some}{sites}"  # Whether its jobs ran is for each site's line to say.
    unsure = sum(map(_needs_a_look, changed))
    doubt = f", not yet confirmed on {unsure:,}" if unsure else ""
    return f"{past_tense(write.verb)} {what or write.what} on {some}{sites}{doubt}"


def tone_of(results: Mapping[Session, Result]) -> Tone:
    is_unsure = any(_needs_a_look(each) or each.errors for each in results.values())
    return Tone.WARNING if is_unsure else Tone.GOOD


def show_results(
    parent: QWidget,
    write: Write,
    results: Mapping[Session, Result],
    errors: Mapping[Session, Exception],
    offers: Sequence[Offer] = (),
    closed: Callable[[], object] = lambda: None,
) -> None:
    """The failures come first."""
    title, text, table = headline(write, results), "", None
    if len(write.operations) > 1:
        lines = [_failure(session, error) for session, error in errors.items()]
        lines += [
            ListedRow([session.name, site_news(result)]) for session, result in results.items()
        ]
        table = Checklist(("Site", "Result"), lines)
    elif error := next(iter(errors.values()), None):
        title, text = error_title(error), str(error)
    else:
        title, text = past_tense(f"{write.verb} {write.what}"), site_news(*results.values())
    tone = Tone.WARNING if errors else tone_of(results)
    Question(parent, title, text, tone=tone, table=table, others=offers, declined=closed).open()


def _failure(session: Session, error: Exception) -> ListedRow:
    # Beside sites that were changed, that sentence would seem to speak of them too.
    why = str(error).replace(" Nothing was changed.", "")
    return ListedRow(
        [session.name, why if isinstance(error, Cancelled) else f"Failed. {why}"], tone=Tone.BAD
    )
