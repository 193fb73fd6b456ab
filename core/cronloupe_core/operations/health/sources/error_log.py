"""The crashes of cron runs, and WordPress's complaints about events, from the PHP error log."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cronloupe_core.access.bridge.error_log import callbacks_in, read_logs
from cronloupe_core.access.bridge.queries import inspect
from cronloupe_core.access.bridge.script import Bridge, BridgeFailure
from cronloupe_core.base.errors import NotThisWay
from cronloupe_core.base.text import printable
from cronloupe_core.model.health.crashes import (
    CronCrash,
    blame,
    has_ended,
    may_be_of_cron,
    place_in_job,
)
from cronloupe_core.model.health.error_log import (
    CallbackLines,
    Crash,
    EventError,
    LogEnd,
    LogReading,
    log_entry,
)
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import named
from cronloupe_core.model.site_code import Callback
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.reading.reader import SiteReader

_RECHECK_SECONDS = 30
# A weekly job's crash stands until its next run.
_KEPT_SECONDS = 8 * 86400
_MOST_ENTRIES = 300  # Of each log.
_NO_LOG = (
    "No PHP error log was found, so a crashing job is known only by the lock that it leaves. Set "
    "WP_DEBUG with WP_DEBUG_LOG, or error_log in .user.ini."
)
_NOT_OFFERED = "The PHP error log is out of reach over HTTPS. The companion records crashes."


class ErrorLogSource(FactSource):
    subject = "Crashes in the PHP error log"

    def __init__(self, reader: SiteReader) -> None:
        super().__init__(reader)
        self._reading = LogReading((), (), "", {})
        self._entries: dict[str, list[Crash | EventError]] = {}
        self._callbacks: dict[str, list[CallbackLines]] = {}  # By file.
        self._blamed: dict[Crash, CronCrash] = {}  # The lock that showed it does not last.
        self._of_hooks: dict[str, Sequence[Callback]] = {}  # Of those that have left the row.
        self._basis: object = None
        self._problem = ""
        self._is_offered = True

    def gather(self, facts: Facts) -> Facts:
        if not (bridge := self._reader.access.bridge):
            return facts
        basis = (facts.row, facts.run and facts.run.taken, facts.now // _RECHECK_SECONDS)
        if basis != self._basis:
            self._basis = basis
            try:
                self._problem = self._read(bridge, facts)
            except NotThisWay:
                self._is_offered = False
            except BridgeFailure as error:
                # Without `code`, the report already says why the site's PHP cannot be used.
                self._problem = str(error) if facts.snapshot.code else ""
        if not self._is_offered:
            return replace(facts, remarks=(*facts.remarks, _NOT_OFFERED))
        if self._problem:
            facts = facts.not_checking(f"{self.subject}. {self._problem}")
        elif facts.snapshot.code and not (facts.snapshot.companion or self._has_log()):
            facts = replace(facts, remarks=(*facts.remarks, _NO_LOG))
        entries = sorted((e for log in self._entries.values() for e in log), key=lambda e: e.time)
        crashes = [self._blame(entry, facts) for entry in entries if isinstance(entry, Crash)]
        self._blamed = {found.crash: found for found in crashes if found}
        current = [
            replace(found, has_changed=self._has_changed(found.crash))
            for found in crashes
            if found and not self._is_unhooked(found, facts)
        ]
        current = self._with_owners(bridge, current, facts)
        errors = [entry for entry in entries if isinstance(entry, EventError)]
        facts = replace(facts, has_log=self._has_log() and not self._problem)
        return replace(facts, crashes=current, event_errors=errors, roots=self._reading.roots)

    def _read(self, bridge: Bridge, facts: Facts) -> str:
        """Returns what could not be read."""
        code = facts.snapshot.code
        had, files = self._entries, self._files()
        cursors = {log.path: log.cursor for log in self._reading.logs if log.cursor}
        self._reading = read_logs(bridge, code.error_log if code else "", cursors, files)
        self._entries = {log.path: self._entries_of(log, facts) for log in self._reading.logs}
        if code and self._entries != had and (files := self._files()):
            callbacks, changed = callbacks_in(bridge, files)
            self._callbacks = {file: [c for c in callbacks if c.file == file] for file in files}
            self._reading = replace(self._reading, changed=changed)
        logs = self._reading.logs
        if closed := [log.path for log in logs if log.is_named and not log.is_readable]:
            return printable(f"The PHP command's user may not read {named(closed)}.")
        return ""

    def _has_log(self) -> bool:
        logs = self._reading.logs
        is_named = any(log.is_named or self._is_inside(log.path) for log in logs)
        return is_named or any(self._entries.values())

    def _entries_of(self, log: LogEnd, facts: Facts) -> list[Crash | EventError]:
        is_own = self._is_inside(log.path)

        def concerns_cron_here(entry: Crash | EventError) -> bool:
            if isinstance(entry, EventError):
                # It names no site. In the server's log, it counts only for a hook known here.
                code = facts.snapshot.code
                is_known = code and entry.hook in code.hooked and not facts.is_core(entry.hook)
                return bool(is_own or log.is_named or is_known)
            is_here = is_own or any(self._is_inside(frame.file) for frame in entry.frames)
            return is_here and may_be_of_cron(entry)

        new = (log_entry(excerpt, log.path, self._reading.zone) for excerpt in log.excerpts)
        entries = self._entries.get(log.path, []) if log.is_continued else []
        entries = [*entries, *filter(concerns_cron_here, filter(None, new))]
        return [e for e in entries[-_MOST_ENTRIES:] if facts.now - e.time < _KEPT_SECONDS]

    def _is_inside(self, path: str) -> bool:
        return path.replace("\\", "/").startswith(self._reading.roots)

    def _files(self) -> list[str]:
        crashes = [e for log in self._entries.values() for e in log if isinstance(e, Crash)]
        places = [place for crash in crashes for place in (place_in_job(crash), crash.frames[0])]
        return sorted({place.file for place in places if place})

    def _blame(self, crash: Crash, facts: Facts) -> CronCrash | None:
        known, place = self._blamed.get(crash), place_in_job(crash)
        if known and known.hook:
            return known
        callbacks = self._callbacks.get(place.file, []) if place else []
        return blame(crash, callbacks, facts.row.by_hook, facts.run, facts.snapshot.code) or known

    def _with_owners(self, bridge: Bridge, found: list[CronCrash], facts: Facts) -> list[CronCrash]:
        """The snapshot knows the callbacks only of the hooks that have events."""
        hooks = {one.hook for one in found if one.hook and one.hook not in facts.row.by_hook}
        if new := hooks - self._of_hooks.keys():
            self._of_hooks |= dict.fromkeys(new, ())
            with suppress(BridgeFailure):
                self._of_hooks |= inspect(bridge, new).callbacks
        code = facts.snapshot.code

        def owner(one: CronCrash) -> str:
            """Several plugins may listen to one hook."""
            callbacks = (code and code.callbacks.get(one.hook)) or self._of_hooks.get(one.hook, ())
            place = place_in_job(one.crash)
            at_work = [c for c in callbacks if place and c.file and place.file.endswith(c.file)]
            return next((c.owner for c in at_work or self._of_hooks.get(one.hook, ())), "")

        return [replace(one, owner=owner(one)) for one in found]

    def _has_changed(self, crash: Crash) -> bool:
        places = filter(None, (crash.frames[0], place_in_job(crash)))
        return any(self._reading.changed.get(place.file, 0) > crash.time for place in places)

    def _is_unhooked(self, found: CronCrash, facts: Facts) -> bool:
        """The job's plugin has been deactivated or removed."""
        code, place = facts.snapshot.code, place_in_job(found.crash)
        if found.hook or not place or has_ended(facts.run, found.crash):
            return bool(found.hook and code and found.hook not in code.hooked)
        # Where the web server has other paths than the command line, no callback is ever found.
        is_traced = len(found.crash.frames) > 1 and self._is_inside(place.file)
        return is_traced and self._callbacks.get(place.file) == []
