"""Which crashes in the error log ended a cron run, and in which job."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.lock_value import STALE_AFTER
from cronloupe_core.model.health.error_log import CallbackLines, Crash, StackFrame
from cronloupe_core.model.health.last_job import CronRun
from cronloupe_core.model.history.run import Run, RunResult, RunSource
from cronloupe_core.model.site_code import SiteCode
from cronloupe_core.model.snapshot import Snapshot

_RUNNER = re.compile(r"/wp-cron\.php$|/Cron_Event_Command\.php$|/cavalcade/.*class-command\.php$")
_REQUEST_HOOKS = ("wp_ajax_", "admin_", "rest_", "login_", "template_", "load-", "woocommerce_api_")
_LIMITS = (
    ("Allowed memory size", RunResult.MEMORY),
    ("Maximum execution time", RunResult.TIMEOUT),
    ("PHP-FPM ended the run", RunResult.NEVER_FINISHED),
)
_FIRE = "do_action_ref_array"
_PLUGIN_FOLDER = re.compile(r"/((?:mu-plugins|plugins|themes)/[^/]+)")


@dataclass(frozen=True)
class CronCrash:
    crash: Crash
    hook: str = ""  # Empty: outside any job, or in one that cannot be told.
    owner: str = ""  # Of the hook's callback that was at work.
    has_changed: bool = False  # The code that crashed, since then.

    def as_run(self, snapshot: Snapshot) -> Run:
        crash, place = self.crash, self.crash.frames[0]
        plugin = plugin_at([frame.file for frame in crash.frames], snapshot)
        error = {
            "message": crash.message,
            "file": place.file * bool(place.line),
            "line": place.line,
        }
        result = next((r for text, r in _LIMITS if text in crash.message), RunResult.FATAL)
        run = Run(self.hook, "", None, crash.time, result, RunSource.LOGGED, plugin=self.owner)
        stored = quote(json.dumps({"error": error | {"plugin": plugin}}))
        return run._replace(note=f"Logged in {crash.log}.", stored=stored)

    @property
    def is_between_jobs(self) -> bool:
        """While WordPress loaded, or moved an event."""
        runner = _runner_frame(self.crash)
        return runner is not None and self.crash.frames[runner].call not in ("", _FIRE)


def may_be_of_cron(crash: Crash) -> bool:
    return len(crash.frames) == 1 or crash.is_cut or _runner_frame(crash) is not None


def place_in_job(crash: Crash) -> StackFrame | None:
    """The line that the job's own callback was at, or the outermost one that the log shows."""
    if len(crash.frames) == 1:
        return crash.frames[0]
    runner = _runner_frame(crash)
    if not (crash.is_cut if runner is None else crash.frames[runner].call == _FIRE):
        return None
    inside = (frame for frame in crash.frames[:runner][::-1] if frame.file)
    return next((f for f in inside if not f.file.endswith(("wp-hook.php", "/plugin.php"))), None)


def plugin_at(files: Sequence[str], snapshot: Snapshot) -> str:
    """The plugin or theme that owns the first file which has an owner. Empty where none has."""
    found = next(filter(None, map(_PLUGIN_FOLDER.search, files)), None)
    folder = found[1].partition("/")[2].removesuffix(".php") if found else ""
    return ((snapshot.code and snapshot.code.plugins) or {}).get(folder, folder)


def has_ended(run: CronRun | None, crash: Crash) -> bool:
    """Whether the crash fell into the run whose lock is still there."""
    return run is not None and int(run.taken) <= crash.time <= run.taken + STALE_AFTER


def blame(
    crash: Crash,
    callbacks: Sequence[CallbackLines],
    by_hook: Mapping[str, Sequence[Event]],
    run: CronRun | None,
    code: SiteCode | None,
) -> CronCrash | None:
    """None where nothing shows that it happened in a cron run."""
    is_certain = _runner_frame(crash) is not None
    left_lock = run is not None and not run.is_alive and has_ended(run, crash)
    suspects = run.last_job.hooks if left_lock and run and run.last_job else ()
    place = place_in_job(crash)
    around = [
        callback
        for callback in callbacks
        if place and place.file == callback.file and callback.first <= place.line <= callback.last
    ]
    # A closure inside another callback is the nearer one.
    around = [c for c in around if c.first == max(other.first for other in around)]
    jobs = [
        callback
        for callback in around
        if callback.hook.startswith(crash.hook_start)
        if callback.hook in by_hook
        or not (callback.is_of_wordpress or callback.hook.startswith(_REQUEST_HOOKS))
    ]
    if not (is_certain or left_lock):
        # A run by WP-CLI leaves no lock, and a later run clears it.
        is_only_a_job = len(jobs) == len(around)
        jobs = [c for c in jobs if is_only_a_job and _delay(by_hook, c.hook, crash) < 3600]
    if jobs:
        job = min(jobs, key=lambda c: (c.hook not in suspects, _delay(by_hook, c.hook, crash)))
        return CronCrash(crash, job.hook)
    for hook, known in code.callbacks.items() if code and is_certain else ():
        if any(not c.exists and f'"{_last_name(c.name)}"' in crash.message for c in known):
            return CronCrash(crash, hook)
    is_untraced = len(crash.frames) == 1
    if place and (is_untraced or not is_certain) and len(suspects) == 1 and not around:
        # It crashed further down: in its own plugin, or for want of time or memory in WordPress.
        folder = _PLUGIN_FOLDER.search(place.file)
        files = [c.file for c in (code and code.callbacks_of(suspects[0])) or ()]
        if any(folder[1] in file for file in files) if folder else is_untraced:
            return CronCrash(crash, suspects[0])
    has_begun = is_untraced and left_lock and not around and code is not None and code.cron_disabled
    return CronCrash(crash) if is_certain or has_begun else None


def _last_name(callback: str) -> str:
    return re.split("::|->", callback.removesuffix("()"))[-1]


def _runner_frame(crash: Crash) -> int | None:
    return next((at for at, frame in enumerate(crash.frames) if _RUNNER.search(frame.file)), None)


def _delay(by_hook: Mapping[str, Sequence[Event]], hook: str, crash: Crash) -> float:
    """How long after the hook was last due the crash came."""
    recurring = (e for e in by_hook.get(hook, ()) if e.interval and e.interval > 0)
    return min(((crash.time - e.time) % (e.interval or 1) for e in recurring), default=float("inf"))
