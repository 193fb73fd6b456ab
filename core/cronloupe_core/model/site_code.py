"""What only a site's PHP knows: callbacks, registered schedules and cron constants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES, Schedule, Source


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
    # The name of each installed plugin, active or not, by its folder. None: not known.
    plugins: Mapping[str, str] | None = None
    is_noted: bool = False  # By the companion at a start of cron, not asked through the bridge.
    invalid_intervals: Sequence[Sequence[str]] = ()  # Schedules, each with the value in PHP.
    error_log: str = ""  # Once plugins have had their say.
    row_refusal: str = ""  # Why WordPress could not save its cron row.

    def callbacks_of(self, hook: str) -> tuple[Callback, ...] | None:
        """Empty when the hook has none; None when it has some that were not asked about."""
        return self.callbacks.get(hook) if hook in self.hooked else ()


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
