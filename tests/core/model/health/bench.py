"""Health's rules on a site that exists only as values, with a clock of its own."""

import json
from dataclasses import replace

from cronloupe_core.model.cache_evidence import CacheEvidence, CacheVerdict
from cronloupe_core.model.companion.record import RecentRuns
from cronloupe_core.model.companion.status import Companion
from cronloupe_core.model.cron.schedules import Schedule, Source
from cronloupe_core.model.health.checks import run_checks
from cronloupe_core.model.health.facts import Facts, RowFacts
from cronloupe_core.model.health.finding import Report, without_effects
from cronloupe_core.model.health.judge import judged
from cronloupe_core.model.health.last_job import CronRun, last_job
from cronloupe_core.model.health.lasting import lasting
from cronloupe_core.model.health.looking import remembered
from cronloupe_core.model.health.memory import Memory
from cronloupe_core.model.history.compare import compare, departed
from cronloupe_core.model.history.observation import Observation
from cronloupe_core.model.history.run import Run, RunResult
from cronloupe_core.model.owners import Owners
from cronloupe_core.model.plugin_records import PluginRecords
from cronloupe_core.model.queue.vitals import QueueVitals
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.site_code import SiteCode
from cronloupe_core.model.snapshot import Snapshot

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
START = 1_800_000_000
_SETTINGS, _CACHE = Settings(()), CacheEvidence(CacheVerdict.NONE, "")


def details(**fields):
    return json.dumps(fields)


def requests(*outcomes, host="api.example", method="GET"):
    """Each outcome is a status, or the words of an error."""
    listed = [
        {"host": host, "method": method, "status" if isinstance(each, int) else "error": each}
        for each in outcomes
    ]
    has_failed = all(not isinstance(each, int) or each >= 400 for each in outcomes)
    return {"requests": listed, "all_requests_failed": has_failed}


def run_of(event, started, result=RunResult.RAN, trigger="visit", seconds=1, **fields):
    stored = details(**{"sapi": "fpm-fcgi", "interval": event.interval, **fields})
    run = Run(event.hook, event.sig, event.time, started, result, seconds=seconds, stored=stored)
    return run._replace(trigger=trigger, plugin=event.hook.partition("_")[0])


class Watcher:
    """It remembers between its looks what `Checker` and its sources do."""

    def __init__(self, sees_code=True, has_companion=False, cron_disabled=False):
        self.sees_code, self.has_companion = sees_code or has_companion, has_companion
        self.cron_disabled = cron_disabled and self.sees_code
        self.memory, self.ledger, self.vanished, self.last = Memory(), {}, [], None
        self.code_problem = ""
        self.owners = Owners((), None, PluginRecords())

    def glance(self, now, events, runs=(), hooked=None, lock=None, actions=(), **more):
        """`lock` is when a run that has ended took the cron lock."""
        events = tuple(sorted(events, key=lambda event: event.time))
        seen = Observation(now, events)
        if self.last and (gone := departed(self.last, seen)):
            lost = compare(self.last, seen, gone, set()).vanished
            self.vanished += [(now, event) for event in lost if event.schedule]
        self.last = seen
        recurring = [event for event in events if event.schedule]
        known = {e.schedule: e.interval for e in (*recurring, *(e for _, e in self.vanished))}
        schedules = tuple(Schedule(n, n, every, Source.REGISTERED) for n, every in known.items())
        hooks = {*(event.hook for event in events), *(run.hook for run in runs)}
        hooked = frozenset(hooks if hooked is None else hooked)
        code = SiteCode({}, hooked, schedules, self.cron_disabled, False, 60, "", "")
        snapshot = Snapshot(
            *("wp_", "", _SETTINGS, events, schedules, (), _CACHE, self.owners, 0, None, now, 0),
            cron_disabled=self.cron_disabled,
            code=code if self.sees_code else None,
            code_problem=self.code_problem,
        )
        if self.has_companion:
            rows = [run._replace(id=run.id or 1 + number) for number, run in enumerate(runs)]
            recent = RecentRuns(rows, {event.family for event in recurring})
            snapshot = replace(snapshot, companion=Companion("2", True), recent_runs=recent)
        run = None
        if lock:
            waiting = [event for event in events if event.time <= lock]
            run = CronRun(lock, False, waiting, last_job(events, waiting, lock, ()))
        queue = QueueVitals(now, {}, hooks=tuple(actions))
        facts = Facts(snapshot, RowFacts(events), memory=self.memory, vanished=self.vanished)
        facts = replace(facts, run=run, queue=queue, **more)
        self.memory = remembered(facts)
        return replace(facts, memory=self.memory)

    def look(self, *site, **more):
        facts = judged(self.glance(*site, **more))
        found, self.ledger = lasting(run_checks(facts), self.ledger, facts)
        found = [finding for finding in found if finding.id != "missing-update-checks"]
        verdicts = {hook: judgement.verdict for hook, (_, judgement) in facts.jobs.items()}
        return Report(without_effects(found), verdicts=verdicts)
