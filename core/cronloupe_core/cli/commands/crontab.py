"""`crontab add`, `remove` and `verify`."""

import time
from typing import TYPE_CHECKING

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.spec import DRY_RUN, SITE, WRITE, YES, Command, Option
from cronloupe_core.model.health.cron_proof import (
    TEST_HOOK,
    TEST_SECONDS,
    AddTestEvent,
    Proof,
    proof_in,
)
from cronloupe_core.model.health.system_cron import AFTERWARDS, CronProgram
from cronloupe_core.operations.health.crontab import AddToCrontab, EndCronTest, RemoveFromCrontab

if TYPE_CHECKING:
    from cronloupe_core.operations import Operation
    from cronloupe_core.site import Site

_LOOK_SECONDS = 1


def _change(context: Context, operation: "Operation") -> None:
    if context.line.flag("network"):
        raise InvalidInput("One line covers the whole network. Leave out --network.")

    def change(site: "Site") -> None:
        result = context.apply(site, operation)
        context.console.warnings(*result.warnings)

    context.each_site(change)


def _add(context: Context) -> None:
    program = context.line.value("with")
    _change(context, AddToCrontab(CronProgram(program) if program else None))
    if not context.dry_run:
        context.console.log(f"'crontab verify' tests it. {AFTERWARDS}")


def _verify(context: Context) -> None:
    """All sites get their event first, so that one run of the system cron serves them all."""
    seconds = parse_duration(context.line.value("timeout") or str(TEST_SECONDS))
    if context.dry_run:
        context.apply_to_each(AddTestEvent())
        return
    deadlines: dict[tuple[str, str], float] = {}

    def key(site: "Site") -> tuple[str, str]:
        return site.profile.name, site.url

    def add(site: "Site") -> None:
        context.carry_out(site, AddTestEvent())
        deadlines[key(site)] = time.monotonic() + seconds

    def watch(site: "Site") -> None:
        context.progress.step(f"Waiting for {TEST_HOOK} to fire")
        deadline = deadlines.get(key(site), 0)
        while proof_in(site.snapshot(True)) is Proof.WAITING and time.monotonic() < deadline:
            time.sleep(_LOOK_SECONDS)
        proof = proof_in(site.snapshot())
        if not proof.has_fired:
            raise Refused(proof.value)
        context.console.success(proof.value)

    def remove(site: "Site") -> None:
        if key(site) in deadlines:
            with context.stopping_safely():
                site.apply(EndCronTest(), context.write_options)

    try:
        context.each_site(add)
        context.each_site(watch)
    finally:
        if deadlines:
            context.progress = Progress()  # A cancelled one would end the round at its first site.
            context.each_site(remove)


COMMANDS = (
    Command(
        "crontab add",
        "Put the site's system cron into the crontab on its machine.",
        _add,
        options=(
            Option(
                "with", "What starts cron; by default the best that is there.", "", (*CronProgram,)
            ),
            DRY_RUN,
            YES,
            *SITE,
        ),
        details="It runs every five minutes, and covers every site of a network. The crontab is "
        "that of the SSH login, or your own for a folder on this computer.",
        examples=("crontab add --site=Shop --dry-run", "crontab add --with=wp-cli"),
    ),
    Command(
        "crontab remove",
        "Take out the line that 'crontab add' put there.",
        lambda context: _change(context, RemoveFromCrontab()),
        options=(DRY_RUN, YES, *SITE),
        examples=("crontab remove --site=Shop",),
    ),
    Command(
        "crontab verify",
        "Add a harmless event, wait for it to fire, and remove it.",
        _verify,
        options=(Option("timeout", "How long to wait (6m).", "TIME"), *WRITE, *SITE),
        examples=("crontab verify", "crontab verify --network --timeout=16m"),
    ),
)
