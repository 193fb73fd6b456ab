"""Two weeks of a site whose truth is known, as Health sees them through occasional looks.

    python -m tests.core.model.health.simulation 10000

A site is started by visits or a system cron, and runs its events as wp-cron.php does. Its jobs are
sound in the ways that real plugins are. On half of the sites, one thing breaks after some days.
"""

import random
import sys
from collections import Counter, defaultdict, deque

from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.health.verdict import CRON, Verdict
from cronloupe_core.model.history.run import RowKind, Run, RunResult
from cronloupe_core.model.queue.action import Action
from cronloupe_core.model.queue.history import action_history
from tests.core.model.health.bench import (
    DAY,
    HOUR,
    MINUTE,
    START,
    Watcher,
    details,
    requests,
    run_of,
)

END = START + 14 * DAY
SOUND = (
    *("plain", "exits", "moves itself", "one-off chain", "lone timeout", "checks links"),
    *("is killed and resumes", "temporary", "waits for a feature", "added with a past time"),
)
# Each fault's verdict, and whether it can be seen without the companion.
FAULTS = {
    "crashes": (Verdict.FAILING, False),
    "crashes now and then": (Verdict.FAILING, False),
    "is killed": (Verdict.FAILING, False),
    "is refused": (Verdict.FAILING, False),
    "times out": (Verdict.FAILING, False),
    "vanishes": (Verdict.STOPPED, True),
    "is put off": (Verdict.NOT_RUNNING, True),
    "is made due": (Verdict.TOO_OFTEN, True),
    "loses its callback": (Verdict.DOES_NOTHING, True),
    "cron stops": (Verdict.NOT_RUNNING, True),
    "starts are redirected": (Verdict.NOT_RUNNING, True),
    "actions fail": (Verdict.FAILING, True),
    "series ends": (Verdict.STOPPED, True),
}
_ENDS_PHP = (RunResult.EXIT, RunResult.FATAL, RunResult.NEVER_FINISHED)


class Site:
    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        self.is_system = chance.random() < 0.5
        beats = (1, 5, 15, 30, 60, 60, 240, 360) if self.is_system else (1, 10, 30, 60)
        self.beat = chance.choice(beats) * MINUTE
        self.night = 0 if self.is_system else chance.choice((0, 0, 5, 8)) * HOUR
        self.longest_wait = self.beat + self.night + MINUTE
        self.watcher = Watcher(chance.random() < 0.5, chance.random() < 0.5, self.is_system)
        self.fault = chance.choice([*FAULTS]) if chance.random() < 0.5 else ""
        self.onset = START + chance.randrange(4 * DAY, 6 * DAY)
        self.now, self.next_start, self.lock, self.number = START, 0, None, 0
        self.runs, self.turns = defaultdict(lambda: deque(maxlen=20)), Counter()
        self.events, self.ways = {}, {}
        self.add("wp_privacy_delete_old_export_files", "plain", HOUR)
        self.add("wp_version_check", "plain", 12 * HOUR)
        for number, way in enumerate(chance.sample(SOUND, 3)):
            intervals = (HOUR, 12 * HOUR, DAY, 7 * DAY)[way == "is killed and resumes" :]
            self.add(f"plugin{number}_job", way, chance.choice(intervals))
        self.interval = chance.choice((15 * MINUTE, HOUR, 12 * HOUR, DAY))
        self.add("acme_job", "plain", self.interval)
        self.subject = "acme_job"
        if self.fault in ("cron stops", "starts are redirected"):
            self.subject = CRON
        elif self.fault in ("actions fail", "series ends"):
            self.subject = "shop_action"

    def add(self, hook, way, interval):
        self.ways[hook] = way
        first = START + self.random.randrange(interval)
        if way == "one-off chain":
            self.events[hook] = new_event(first, hook)
        elif way not in ("temporary", "added with a past time"):
            self.events[hook] = new_event(first, hook, schedule=f"s{interval}", interval=interval)

    def has(self, fault, time):
        return self.fault == fault and time >= self.onset

    def start_after(self, time):
        if self.is_system:
            return (time // self.beat + 1) * self.beat + self.random.randrange(30)
        time += self.random.randrange(1, self.beat + 1)
        return time + max(self.night - time % DAY, 0)

    def advance(self, until):
        while True:
            due = max(min(event.time for event in self.events.values()), self.now)
            if self.has("is made due", self.now):  # Each start then finds something due.
                due = min(due, self.now + 3 * MINUTE)
            # A start that is already chosen stands, so looks do not change when cron runs.
            start = self.next_start = self.next_start or self.start_after(due)
            if start > until or self.has("cron stops", start):
                break
            self.now, self.next_start = start + 30, 0
            self.load(start)
            if not self.has("starts are redirected", start):
                self.run_due_events(start)
            elif not self.is_system:
                self.lock = start
                self.record(self.start_row(start), "start")
        self.load(until - self.random.randrange(20))

    def load(self, time):
        """What plugins do on each request."""
        event = self.events.get("acme_job")
        if self.has("is put off", time):
            self.events["acme_job"] = event._replace(time=time + MINUTE)
        elif self.has("is made due", time):
            self.events["acme_job"] = event._replace(time=time)
        elif self.has("vanishes", time) and event:
            del self.events["acme_job"]

    def run_due_events(self, start):
        self.lock, time = None, start
        due = sorted((e for e in self.events.values() if e.time <= start), key=lambda e: e.time)
        if due and not self.is_system:
            self.record(self.start_row(start), "start")
        for event in due:
            del self.events[event.hook]
            if event.schedule:
                later = time + event.interval - (time - event.time) % event.interval
                self.events[event.hook] = event._replace(time=later)
            self.turns[event.hook] += 1
            result, noted = self.fire(event, time)
            if self.watcher.has_companion:
                self.record(run_of(event, time, result, self.trigger, **noted), event.hook)
            time += 1
            if result in _ENDS_PHP:
                self.lock = start
                return

    def fire(self, event, time):
        hook, turn = event.hook, self.turns[event.hook]
        way = self.fault if hook == "acme_job" and time >= self.onset else self.ways.get(hook)
        if way == "moves itself":
            self.events[hook] = event._replace(time=time + event.interval)
        elif way == "one-off chain":
            self.events[hook] = new_event(time + 6 * HOUR, hook)
        elif way == "temporary" and turn % 3 == 0:
            del self.events[hook]
        elif way == "is killed and resumes":
            self.events[f"{hook}_resume"] = new_event(time + 5 * MINUTE, f"{hook}_resume")
            return RunResult.NEVER_FINISHED, {}
        elif way == "crashes" or (way == "crashes now and then" and turn % 3 == 0):
            return RunResult.FATAL, {}
        elif way == "checks links":
            return RunResult.RAN, requests(404, host=f"site{turn // 2}.example", method="HEAD")
        elif way == "times out" or (way == "lone timeout" and turn % 12 == 0):
            return RunResult.RAN, requests("cURL error 28: Operation timed out")
        elif way == "is refused":
            return RunResult.RAN, requests(401)
        endings = {"exits": RunResult.EXIT, "is killed": RunResult.NEVER_FINISHED}
        return endings.get(way, RunResult.RAN), {}

    def daily_life(self):
        """An operator or a plugin adds events, and now and then saves a plugin's settings."""
        for hook, way in self.ways.items():
            event, now = self.events.get(hook), self.now
            if way == "temporary" and not event:
                self.events[hook] = new_event(now, hook, schedule="s900", interval=900)
            elif way == "added with a past time":
                self.events[hook] = new_event(now - self.random.randrange(DAY), hook)
            elif way == "plain" and hook.startswith("plugin") and self.turns[hook] > 0:
                self.turns[hook] = -1
                self.events[hook] = event._replace(time=now + event.interval)
        if self.next_start:  # One of these may now be due before the start that was chosen.
            self.next_start = min(self.next_start, self.start_after(self.now))

    @property
    def is_harmless(self):
        """A job that runs at every start is on time where starts are no more frequent than it."""
        return self.fault == "is made due" and self.is_system and self.beat >= self.interval

    @property
    def trigger(self):
        return "system-cron" if self.is_system else "visit"

    def start_row(self, time):
        run = Run("", "", None, time, RunResult.RAN, kind=RowKind.START, trigger=self.trigger)
        if not self.has("starts are redirected", time):
            return run
        error = {"kind": "redirect", "message": "/login", "plugin": "Members"}
        return run._replace(result=RunResult.REDIRECT, stored=details(error=error, reached=False))

    def record(self, run, key):
        self.runs[key].append(run)

    def recorded(self, now):
        """A system cron also starts when nothing is due, so its latest starts are made up here."""
        rows = [run for runs in self.runs.values() for run in runs]
        if self.is_system:
            last = min(now, self.onset if self.fault == "cron stops" else now) // self.beat
            rows += [self.start_row((last - back) * self.beat) for back in range(10)]
        return sorted((run for run in rows if run.started >= START), key=lambda run: run.started)

    def actions(self, now):
        """One hook of the queue, with an action every six hours. Every tenth fails by itself."""
        recurs, step, found = self.fault == "series ends", 6 * HOUR, []
        for number, time in enumerate(range(START, now + step, step), 1):
            is_broken = self.subject == "shop_action" and time >= self.onset
            status = "failed" if is_broken or (number % 10 == 0 and not recurs) else "complete"
            status = "pending" if time > now else status
            if recurs and time >= self.onset + 5 * step:
                break
            args, every = ("[]", "Every 6 hours") if recurs else (f"[{number}]", "")
            found.append(
                Action(number, "shop_action", status, "", args, time, every, 1, None, 0, 1)
            )
        return [action_history("shop_action", found[-20:], {}, now)]

    def seen(self, now):
        self.advance(now)
        self.now = max(self.now, now)
        hooks = {*self.ways, *self.events, "shop_action"}
        hooks -= {hook for hook, way in self.ways.items() if way == "waits for a feature"}
        hooks -= {"acme_job"} if self.has("loses its callback", now) else set()
        runs = self.recorded(now) if self.watcher.has_companion else ()
        return now, self.events.values(), runs, hooks, self.lock


def mistakes(seed):
    """Returns what Health got wrong on this site, and the site."""
    site, wrong = Site(seed), []
    watcher, chance = site.watcher, site.random
    verdict, is_visible = FAULTS.get(site.fault, (None, False))
    is_visible = is_visible or watcher.has_companion
    is_visible = is_visible and (watcher.sees_code or verdict is not Verdict.DOES_NOTHING)
    # The two longest waits are watched, as a rhythm of over an hour cannot be told from an outage.
    now = START + 2 * DAY + 12 * HOUR
    for time in range(START, now, HOUR if site.longest_wait > HOUR + MINUTE else DAY):
        watcher.glance(*site.seen(time))
    slowest = max(site.interval, site.longest_wait, 6 * HOUR * (site.subject == "shop_action"))
    is_clear_at = site.onset + 6 * slowest + 3 * HOUR
    beginnings = set()
    while (now := now + chance.randrange(HOUR, 2 * DAY)) < END:
        site.seen(now - MINUTE)
        site.daily_life()
        for now in range(now, now + 8 * MINUTE, 2 * MINUTE):  # noqa: B020
            report = watcher.look(*site.seen(now), actions=site.actions(now))
            wrong += [
                f"{(now - START) / DAY:.2f}: warns: {problem.message}"
                for problem in report.problems
                if not (site.fault and now >= site.onset and problem.subject == site.subject)
            ]
        found = [each for each in report.findings if each.subject == site.subject]
        found = [each for each in found if each.verdict is not Verdict.UNKNOWN]
        if site.fault and now >= is_clear_at and not site.is_harmless:
            found = [each for each in found if each.severity or verdict is Verdict.DOES_NOTHING]
            beginnings |= {each.since for each in found}
            if is_visible and [each.verdict for each in found] != [verdict]:
                wrong.append(f"{(now - START) / DAY:.2f}: misses that it {site.fault}: {found}")
            if not is_visible and report.verdicts.get(site.subject) is Verdict.ON_TIME:
                wrong.append(f"Calls a job on time that {site.fault}")
    if is_visible and len(beginnings) > 1:
        wrong.append(f"Takes '{site.fault}' for {len(beginnings)} problems")
    return wrong, site


def main(first, last):
    faults, failed = Counter(), 0
    for seed in range(first, last):
        wrong, site = mistakes(seed)
        faults[site.fault or "sound"] += 1
        if wrong:
            failed += 1
            starter = f"{site.trigger} {site.beat // 60} min, night {site.night // HOUR} h"
            way = f"companion {site.watcher.has_companion}, code {site.watcher.sees_code}"
            print(f"{seed} ({starter}, {way}, {site.fault}, {site.interval}): {wrong[0][:200]}")
    print(f"{failed} of {last - first} sites were misjudged. {dict(faults)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*([0, *map(int, sys.argv[1:])][-2:])))
