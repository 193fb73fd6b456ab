"""Adds one look at a site to the memory of those before it."""

from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.memory import Memory, Trail, followed, trail_key
from cronloupe_core.model.health.rhythm import OBSERVED_STARTS, REMEMBERED_SECONDS, recorded_starts
from cronloupe_core.model.history.run import RowKind, Trigger

_LONGEST_WAITS = 5
_SAME_START_SECONDS = 240  # A long cron run is seen by many looks.
_STARTING_SECONDS = 20


def remembered(facts: Facts) -> Memory:
    """`facts.memory` is that of the look before."""
    before, now = facts.memory, facts.now
    if not facts.snapshot.knows_events:
        return before
    run = facts.run
    is_over = run and not run.is_alive and run.taken != before.lock
    # Where the database does not show a run's end, a sound one may still be loading WordPress.
    if run and is_over and run.is_alive is None:
        is_over = now - run.taken > _STARTING_SECONDS
    ended = run.taken if run and is_over else 0
    trails = _trails(facts, ended)
    first = next(iter(facts.row.active), None)
    place = ascii(first.place) if first and first.time <= now else ""
    fruitless = before.fruitless_starts * (place == before.first_in_line)
    is_held = facts.snapshot.is_silenced or (facts.held_until or 0) > now
    memory = before._replace(
        first_look=before.first_look or now,
        last_look=now,
        trails=trails,
        last_run=min(max(before.last_run, _last_run(facts, trails)), now),
        unloadable_since=(before.unloadable_since or now) if facts.load_error else 0,
        held=now if is_held else min(before.held, now),
        lock=ended or before.lock,
        first_in_line=place,
        fruitless_starts=fruitless + bool(first and first.time <= ended),
    )
    memory = memory._replace(idle_since=_idle_since(facts, memory))
    has_run = any(t.ran > before.trails.get(key, t).ran for key, t in trails.items())
    # A wait that a run from here has ended says nothing of the site's own rhythm.
    is_ours = any(run.started >= before.last_look for run in facts.runs_from_here)
    return _with_start(memory, before) if has_run and not is_ours else memory


def _trails(facts: Facts, ended: float) -> dict[str, Trail]:
    memory, now = facts.memory, facts.now

    def has_run(event: Event, since: float) -> bool | None:
        record = facts.record
        # An event that is due again has not been passed over until some other job has run.
        if not record or (event.time <= now and not (record.last and record.last.started >= since)):
            return None
        return any(run.sig == event.sig and run.started >= since for run in record.runs_of(event))

    lost = {trail_key(event) for _, event in facts.vanished}
    trails = {
        key: trail if trail.is_gone else trail._replace(is_gone=True, seen=memory.last_look)
        for key, trail in memory.trails.items()
        if key in lost
    }
    for key, event in facts.row.followed.items():
        known = memory.trails.get(key)
        trail = followed(known, event, memory, now, has_run)
        is_reset = known and (trail.put_off > known.put_off or trail.early > known.early)
        if is_reset and facts.was_changed(event.hook, memory.last_look - 60):
            trail = Trail(event.sig, event.time, now, trail.born, trail.ran)
        if ended and event.time <= ended:
            trail = trail._replace(passed_over=trail.passed_over + 1)
        # Each start of cron loads WordPress, so code that resets the event would have done so.
        if trail.early and trail.seen < memory.last_run and event.time > now:
            trail = trail._replace(early=0)
        trails[key] = trail
    return trails


def _last_run(facts: Facts, trails: dict[str, Trail]) -> int:
    """WordPress's own events are never rescheduled ahead, so only a run has moved them there."""
    by_hand = {run.hook for run in facts.runs_from_here}
    times = [0.0]
    for event in (
        e for hook in CORE_HOOKS.keys() - by_hand for e in facts.row.by_hook.get(hook, ())
    ):
        if event.interval and event.time - event.interval <= facts.now < event.time:
            times.append(event.time - event.interval)
        if event.interval and (trail := trails.get(trail_key(event))):
            times.append(trail.ran)
    for run in facts.record.rows if facts.record else ():
        if run.kind == RowKind.JOB and run.trigger != Trigger.CRONLOUPE:
            times.append(run.started)
    return int(max(times))


def _idle_since(facts: Facts, memory: Memory) -> int:
    """An event that was due before the last run may have been added since, with a past time."""
    began, starts = [], [run for run in recorded_starts(facts.record) if not run.has_failed]
    # Without the record, the last start may have come up to an hour after the last known run.
    last_start = max(starts[-1].started, memory.last_run) if starts else memory.last_run + 3600
    for event in facts.row.active:
        if event.time > facts.now:
            break
        if event.is_dated and event.time >= (memory.last_run if event.schedule else last_start):
            began.append(event.time)
            break
        if trail := memory.trails.get(trail_key(event)):
            began.append(max(event.time, trail.seen, memory.last_run))
    return max(min(began), memory.held) if began else 0


def _with_start(memory: Memory, before: Memory) -> Memory:
    now, waits, starts = memory.last_look, before.waits, before.starts
    # Someone may have moved the first event in line, so it takes a run's trace to end a wait.
    has_trace = (memory.last_run, memory.lock) != (before.last_run, before.lock)
    if before.idle_since not in (0, memory.idle_since) and (has_trace or not memory.idle_since):
        waits = [*waits, [now, before.last_look - before.idle_since]]
        waits = [wait for wait in waits if now - wait[0] < REMEMBERED_SECONDS]
        waits = sorted(waits, key=lambda wait: wait[1])[-_LONGEST_WAITS:]
    if not starts or now - starts[-1][1] > _SAME_START_SECONDS:
        starts = [*starts, [before.last_look, now]][-OBSERVED_STARTS:]
    return memory._replace(waits=waits, starts=starts)
