"""The spawn test: whether a start of cron gets as far as the jobs, and if not, what ends it.

Under PHP-FPM, wp-cron.php answers 200 before it loads WordPress. So the companion's record of the
start decides. Without it, the test asks for wp-load.php, which answers only after loading.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cronloupe_core.access.bridge.error_log import read_logs
from cronloupe_core.access.bridge.queries import SPAWN_SECONDS, SpawnReply, spawn_test
from cronloupe_core.access.bridge.script import BridgeFailure
from cronloupe_core.base.debug_log import timed
from cronloupe_core.base.errors import NotThisWay, Refused, StoreFailure
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.health.cron_proof import VERIFIED_NOTE, has_late_events, seconds_since_run
from cronloupe_core.model.health.error_log import Crash, log_entry
from cronloupe_core.model.health.system_cron import NO_CURL_NOTE, ROW_AT_RISK, TEST_KEY, SpawnTest
from cronloupe_core.model.history.run import Run, RunResult, Trigger
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.health.spawn_replies import refusal_in, shown, target_of
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SPAWN_NOTE, SiteNotes
from cronloupe_core.store.site_key import database_location

# These are the words of `wp cron test`, which scripts look for.
WORKING = "WP-Cron spawning is working as expected."
DISABLED = "The DISABLE_WP_CRON constant is set to true. WP-Cron spawning is disabled."
ALTERNATE = "The ALTERNATE_WP_CRON constant is set to true. WP-Cron spawning is not asynchronous."

CUT_SHORT = "Cron starts, but ends before it reaches the jobs."
UNKNOWN = "wp-cron.php answers, but whether a start reaches the jobs could not be told."
UNRECORDED = (
    "WordPress loads in the web server. Only the companion could show a plugin that ends nothing "
    "but cron's requests, and without an error."
)
_FROM_HERE = (
    "Tested from this computer, which does not prove that the server can reach itself or that "
    "DISABLE_WP_CRON is off. With the site's WordPress folder, both are tested."
)
_FROM_DATABASE = (
    "was tested, the address in the database. On a copy of a site that may still be the "
    "original's: if so, enter the copy's URL in the profile."
)
_ONLY_HOME = (
    "WP_HOME names a new address, but the one that cron uses still comes from the database. No "
    "request was sent. Define WP_SITEURL in wp-config.php too."
)
_NO_SYSTEM_CRON = "Events run only if a system cron starts them, and none was seen to lately."
_IF_JUST_SET = "If the constant was set since that run, verify the system cron with a test event."
_SETTLE = "The companion's record of a start would settle it."
_MEND = "Update, mend or deactivate that code."
_START_SECONDS = 3  # Until the companion has noted that a start has begun.
_LOOK_SECONDS = 0.25


def check_spawning(reader: SiteReader, snapshot: Snapshot, progress: Progress) -> SpawnTest:
    """The request carries a key that is not the lock, so it runs no job."""
    if reader.access.profile.demo:
        raise Refused("The demo has no web server behind it, so there is nothing to test.")
    if not snapshot.scheduler.uses_row:
        raise Refused(f"{snapshot.scheduler_note} WP-Cron spawning plays no part.")
    if snapshot.row_error:
        raise Refused(ROW_AT_RISK)
    notes = SiteNotes(reader.journal.site)
    verified_at = notes.get(VERIFIED_NOTE, 0)
    age = seconds_since_run(snapshot, verified_at)
    minutes = duration(60 * ((age or 0) // 60 + 1))
    on_time = f"No event is late, and cron has run within the past {minutes}."
    if snapshot.cron_disabled:
        # Any stranger's request counts as a system cron's, so one that works outweighs it.
        latest = [_starts(snapshot, way)[-1:] for way in (Trigger.SYSTEM_CRON, Trigger.WP_CLI)]
        recent = [run for runs in latest for run in runs if snapshot.taken - run.started < 3600]
        if recent and all(run.details.reached is False for run in recent):
            return replace(_judge_start(recent[0]), warnings=(DISABLED,))
        if age is None:
            is_unsettled = not has_late_events(snapshot)
            return SpawnTest(False, DISABLED, _NO_SYSTEM_CRON, is_unsettled=is_unsettled)
        aside = DISABLED if verified_at else f"{DISABLED} {_IF_JUST_SET}"
        return SpawnTest(True, on_time, "", (aside,), runs_anyway=True)
    result = _Trial(reader, snapshot, progress).run(notes)
    if result.ok or age is None or result.is_sites_own_code:
        return result
    cause = f"{result.cause} {on_time} If a system cron runs it, this request is not needed."
    return replace(result, cause=cause, runs_anyway=True)


class _Trial:
    def __init__(self, reader: SiteReader, snapshot: Snapshot, progress: Progress) -> None:
        self._reader, self._snapshot, self._progress = reader, snapshot, progress

    def run(self, notes: SiteNotes) -> SpawnTest:
        access, snapshot = self._reader.access, self._snapshot
        self._progress.step("Requesting wp-cron.php")
        address = access.address.find(self._progress)
        if address.strays_to:
            stray = f"WordPress sends its cron requests to another site, {shown(address.strays_to)}"
            return SpawnTest(False, f"{stray}.", _ONLY_HOME)
        doubt = "" if address.is_confirmed else f"{shown(address.url)} {_FROM_DATABASE}"
        request: Callable[[bool], SpawnReply]
        if bridge := snapshot.has_bridge and access.bridge:
            request = partial(spawn_test, bridge, self._progress)
            warnings = [ALTERNATE * bool(snapshot.code and snapshot.code.alternate_cron), doubt]
        else:
            request = partial(request_from_here, address.url)
            warnings = [printable(snapshot.code_problem), doubt, _FROM_HERE]
        result = self._outcome(request)
        with suppress(StoreFailure):  # Health's advice, and the offered lines, must agree with it.
            if bridge:
                notes.set(SPAWN_NOTE, [snapshot.taken, None if result.is_unsettled else result.ok])
            ruled_out_at = time.time() * result.rules_out_curl
            SiteNotes(database_location(access.profile)).set(NO_CURL_NOTE, ruled_out_at)
        news = (each for each in warnings if each and each not in result.cause)
        return replace(result, warnings=(*news, *result.warnings))

    def _outcome(self, request: Callable[[bool], SpawnReply]) -> SpawnTest:
        reply = request(False)
        refusal, has_reached_php = refusal_in(reply), reply.status not in (None, 401, 404)
        self._progress.step("Waiting for WordPress to load")
        # A refusal that came from WordPress is on record by now.
        start = has_reached_php and self._recorded_start(0 if refusal else _START_SECONDS)
        if start and (start.details.reached is not None or start.has_failed):
            return _judge_start(start) if start.has_failed or not refusal else refusal
        if refusal:
            return (self._logged_crash() if reply.status == 500 else None) or refusal
        load = request(True)
        return self._logged_crash() or self._judge_load(load, is_recorded=bool(start))

    def _recorded_start(self, patience: float) -> Run | None:
        """Returns the start that our request made, once it has ended, or else as it stands."""
        snapshot, companion = self._snapshot, self._reader.companion
        known, began = _starts(snapshot, Trigger.CRONLOUPE), time.monotonic()
        while snapshot.companion:
            companion.expire()
            runs = companion.recent_runs(snapshot.settings, snapshot.events, None)
            starts = runs.starts.get(Trigger.CRONLOUPE, []) if runs else []
            start = starts[-1] if starts and (not known or starts[-1].id > known[-1].id) else None
            is_over = time.monotonic() - began >= (SPAWN_SECONDS if start else patience)
            if is_over or (start and not start.result.is_open):
                return start
            self._progress.pause(_LOOK_SECONDS)
            self._progress.check()
        return None

    def _logged_crash(self) -> SpawnTest | None:
        bridge, code = self._reader.access.bridge, self._snapshot.code
        if not bridge:
            return None
        with suppress(NotThisWay, BridgeFailure):
            reading = read_logs(bridge, code.error_log if code else "", {}, ())
            for end in reading.logs:
                for crash in (log_entry(each, end.path, reading.zone) for each in end.excerpts):
                    if isinstance(crash, Crash) and self._is_of_our_start(crash, reading.roots):
                        file, line, _ = crash.frames[0]
                        error = printable(f"{crash.message} in {file} on line {line}")
                        return _cut_short(f"It crashes: {error}. {_MEND}")
        return None

    def _is_of_our_start(self, crash: Crash, roots: tuple[str, ...]) -> bool:
        files = {Path(each.file).name for each in crash.frames if each.file.startswith(roots)}
        return crash.time >= int(self._snapshot.taken) and {"wp-cron.php", "wp-load.php"} <= files

    def _judge_load(self, load: SpawnReply, is_recorded: bool) -> SpawnTest:
        """`load` is the reply of wp-load.php, which a plugin may treat otherwise than cron."""
        status, problem = load.status or 0, printable(self._snapshot.code_problem)
        problem = problem if problem.startswith(("WordPress stopped", "WordPress ended")) else ""
        seen = ""
        if 300 <= status < 400:
            seen = f"redirects visitors to {target_of(load)}"
        elif status >= 500:
            seen = f"fails with HTTP {status}"
        elif status == 200 and load.is_page:
            seen = "answers visitors with a page"
        if seen and problem:
            return _cut_short(f"While it loads, WordPress {seen}. Loaded as for cron: {problem}")
        if seen or problem:
            sign = f"While it loads, WordPress {seen}. Unless the code that does so exempts cron"
            if problem:
                sign = f"Loaded as for cron on the command line: {problem} If so on the web too"
            cause = f"{sign}, no job runs. {_SETTLE}"
            return SpawnTest(False, UNKNOWN, cause, is_unsettled=True, is_sites_own_code=True)
        if status != 200:
            answer = f"HTTP {status}" if status else "no answer"
            cause = f"wp-load.php, which would show whether WordPress loads, gave {answer}."
            return SpawnTest(True, UNKNOWN, f"{cause} {_SETTLE}", is_unsettled=True)
        if self._snapshot.companion and not is_recorded:
            cause = (
                "The companion recorded no start. A cache or another server may answer for "
                "wp-cron.php, or the companion is not loaded."
            )
            return SpawnTest(True, UNKNOWN, cause, is_unsettled=True)
        return SpawnTest(True, WORKING, "", () if is_recorded else (UNRECORDED,))


def _starts(snapshot: Snapshot, trigger: Trigger) -> list[Run]:
    return snapshot.recent_runs.starts.get(trigger, []) if snapshot.recent_runs else []


def _judge_start(start: Run) -> SpawnTest:
    if not start.has_failed:
        return SpawnTest(True, WORKING)
    who, error = start.details.error_plugin or "Some code", start.details.error
    where = f" on the hook {start.details.during}" if start.details.during else ""
    let_through = "It must let cron through: it can test wp_doing_cron()."
    if start.result is RunResult.REDIRECT:
        target = printable(error.message) if error else "another address"
        return _cut_short(f"{who} redirects it to {target}{where}. {let_through}")
    if start.result in (RunResult.EXIT, RunResult.DIED):
        words = f": {printable(error.message).rstrip('.')}" if error and error.message else ""
        return _cut_short(f"{who} ends the request{where}{words}. {let_through}")
    return _cut_short(f"{who} crashes{where}: {start.explanation.rstrip('.')}. {_MEND}")


def _cut_short(cause: str) -> SpawnTest:
    return SpawnTest(False, CUT_SHORT, cause, rules_out_curl=True, is_sites_own_code=True)


def request_from_here(site_url: str, only_load: bool = False) -> SpawnReply:
    """As WordPress sends it: with no password, whatever the certificate, and not redirected."""
    import httpx

    from cronloupe_core.access.transport import http_problems
    from cronloupe_core.access.transport.http import cron_url, web_client
    from cronloupe_core.access.transport.http_limits import body_pieces

    url = httpx.URL(cron_url(site_url))
    url = url.join("wp-load.php?as=/wp-cron.php") if only_load else url
    url = url.copy_add_param("doing_wp_cron", TEST_KEY)
    try:
        with (
            timed("HTTP POST %s", http_problems.shown(url)),
            web_client(SPAWN_SECONDS, verify=False) as client,
            client.stream("POST", url) as response,
        ):
            is_page = b"<html" in next(body_pieces(response), b"").lower()
            location = response.headers.get("location", "")
            return SpawnReply(response.status_code, "", location, is_page)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as failure:
        error = str(failure) or type(failure).__name__
        return SpawnReply(None, error, cause=http_problems.explain_error(url, failure))
