"""`doctor`."""

from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.line import suggestion
from cronloupe_core.cli.listing import Fields
from cronloupe_core.cli.spec import LIST, Command, Option
from cronloupe_core.doctor.outcome import TrialResult, TrialStatus

_FIELDS: Fields[TrialResult] = {
    "part": lambda outcome: outcome.part,
    "status": lambda outcome: outcome.status.value,
    "detail": lambda outcome: outcome.detail,
}


def _doctor(context: Context) -> None:
    from cronloupe_core.doctor.trials import TRIALS, examine

    parts = context.line.words or list(TRIALS)
    for part in parts:
        if part not in TRIALS:
            hint = suggestion(part, list(TRIALS))
            raise InvalidInput(f"'{part}' is not a part.{hint} The parts: {', '.join(TRIALS)}.")
    outcomes = []
    for part in parts:
        context.console.status(f"Trying {part}…")
        outcomes.append(examine(part))
    context.console.status("")
    context.show_rows(outcomes, _FIELDS, list(_FIELDS), "part")
    fine = (
        (TrialStatus.OK,) if context.line.flag("strict") else (TrialStatus.OK, TrialStatus.ABSENT)
    )
    if bad := [outcome.part for outcome in outcomes if outcome.status not in fine]:
        raise CronloupeError(f"Not working: {', '.join(bad)}.")


COMMANDS = (
    Command(
        "doctor",
        "Test this copy of Cronloupe on this computer.",
        _doctor,
        "[PART...]",
        options=(Option("strict", "Fail too when the keyring or PHP is absent."), *LIST),
        details="It uses each part once, with no site and no network. It saves and deletes a "
        "made-up password in the keyring, and opens the window for a moment.",
        examples=("doctor", "doctor keyring tls", "doctor --strict --format=json"),
    ),
)
