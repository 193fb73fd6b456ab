"""What only a site's PHP knows: callbacks, registered schedules and cron constants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES, Schedule, Source
from cronloupe_core.model.history.run_details import Reset, resets_of

# Action Scheduler and WP Crontrol add these callbacks in every request.
_ALWAYS_HOOKED = {"action_scheduler_run_queue", "crontrol_cron_job", "crontrol_url_cron_job"}


@dataclass(frozen=True)
class Callback:
    name: str  # "function()", "Class::method()", "Class->method()" or "Closure".
    priority: int
    file: str  # Relative to the WordPress folder where it is inside. Empty: not known.
    line: int
    owner: str  # A plugin's or theme's name, "WordPress" or "PHP". Empty: not known.
    exists: bool  # False: PHP cannot call it, so firing the hook is a fatal error.
    changed: int = 0  # When its file was last written. 0: not known.

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.file else ""


@dataclass(frozen=True)
class SiteCode:
    callbacks: Mapping[str, tuple[Callback, ...]]  # Of the hooks that were asked about.
    hooked: frozenset[str]  # Every hook that has a callback during a cron run.
    schedules: tuple[Schedule, ...]
    cron_disabled: bool
    alternate_cron: bool
    lock_timeout: float
    wordpress_version: str
    php_version: str
    scheduler: Scheduler = Scheduler.WP_CRON
    charset: str = ""  # Of WordPress's database connection.
    float_digits: int = -1  # serialize_precision.
    # Seconds until Action Scheduler's cleaner frees a claimed action that waits, and fails one that
    # runs. 0: never, or it is not loaded.
    queue_claim_timeout: int = 0
    queue_action_timeout: int = 0
    queue_batches: int = 1  # How many it runs at once.
    queue_major_version: int = 0  # 0: not known.
    # The name of each installed plugin, active or not, by its folder. None: not known.
    plugins: Mapping[str, str] | None = None
    is_noted: bool = False  # By the companion at a start of cron, not asked through the bridge.
    # A look over HTTPS is no cron request, so it misses what plugins add only during cron.
    is_outside_cron: bool = False
    unjudged: frozenset[str] = frozenset()  # Of `hooked`, those that may have no callback at all.
    invalid_intervals: Sequence[Sequence[str]] = ()  # Schedules, each with the value in PHP.
    error_log: str = ""  # Once plugins have had their say.
    row_refusal: str = ""  # Why WordPress could not save its cron row.
    companion_damage: str = ""  # Those of its files that are missing or altered.
    resets: Sequence[Reset] = ()  # Seen while the bridge loaded WordPress.

    def callbacks_of(self, hook: str) -> tuple[Callback, ...] | None:
        """Empty when the hook has none; None when it has some that were not asked about."""
        return self.callbacks.get(hook) if hook in self.hooked else ()


def as_during_cron(look: SiteCode, noted: SiteCode | None, events: Sequence[Event]) -> SiteCode:
    """Completes a look from outside cron with the companion's notes from the last start of cron.

    Only the notes can show that a callback or a schedule is missing. The look has newer details.
    """
    seen = {schedule.name: schedule for schedule in look.schedules}
    if not noted:
        unseen = frozenset(event.hook for event in events) - look.hooked - _ALWAYS_HOOKED
        in_use = {
            name: Schedule(name, name, interval or 0, Source.IN_USE)
            for name, interval in {(event.schedule, event.interval) for event in events}
            if name and name not in seen
        }
        schedules = (*look.schedules, *(in_use[name] for name in sorted(in_use)))
        return replace(look, hooked=look.hooked | unseen, unjudged=unseen, schedules=schedules)
    callbacks = dict(look.callbacks)
    for hook, found in noted.callbacks.items():
        names = {each.name for each in callbacks.get(hook, ())}
        others = (each for each in found if each.name not in names and (each.exists or not names))
        callbacks[hook] = (*callbacks.get(hook, ()), *others)
    looked_at = seen.keys() | {name for name, _ in look.invalid_intervals}
    only_in_cron = [each for each in noted.invalid_intervals if each[0] not in looked_at]
    return replace(
        look,
        callbacks={hook: found for hook, found in callbacks.items() if hook in noted.hooked},
        hooked=noted.hooked,
        unjudged=noted.unjudged - look.hooked,
        schedules=tuple(seen.get(schedule.name, schedule) for schedule in noted.schedules),
        invalid_intervals=[*look.invalid_intervals, *only_in_cron],
    )


def site_code_of(answer: Mapping[str, Any]) -> SiteCode:
    """From what site_code.php returns. A companion's may have more members, or fewer."""
    callbacks: dict[str, list[Callback]] = {}
    for each in answer["callbacks"]:
        callbacks.setdefault(str(each["hook"]), []).append(Callback(**_scalars(Callback, each)))
    schedules = tuple(
        Schedule(
            str(name),
            str(display),
            int(every),
            Source.CORE if name in CORE_SCHEDULES else Source.REGISTERED,
        )
        for name, display, every in answer["schedules"]
    )
    plugins = answer.get("plugins")
    return SiteCode(
        callbacks={hook: tuple(found) for hook, found in callbacks.items()},
        hooked=frozenset(map(str, answer["hooked"])),
        schedules=schedules,
        plugins=None if plugins is None else {str(folder): str(name) for folder, name in plugins},
        invalid_intervals=[(str(a), str(b)) for a, b in answer.get("invalid_intervals", ())],
        resets=resets_of(answer),
        scheduler=Scheduler(answer["scheduler"]),
        **_scalars(SiteCode, answer),
    )


def _scalars(kind: type[Callback | SiteCode], answer: Mapping[str, Any]) -> dict[str, Any]:
    types: dict[str, Any] = {field.name: field.type for field in fields(kind)}
    return {
        name: types[name](value)
        for name, value in answer.items()
        if types.get(name) in (str, int, float, bool)
    }
