"""What the inspector says of the selected events."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from cronloupe_core.base.text import byte_size, count, printable
from cronloupe_core.model.cron.arguments import args_tree
from cronloupe_core.model.cron.event import NO_ARGS, Event
from cronloupe_core.model.cron.schedules import next_runs
from cronloupe_core.model.cron.timed_pause import timed_pause
from cronloupe_core.model.crontrol.facts import Flag, note
from cronloupe_core.model.crontrol.signed import job_of
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_gui.events.listing import (
    EventListing,
    Row,
    exact_time,
    next_run,
    plugin,
    repeats,
    status_pill,
)
from cronloupe_gui.kit.clock import calm, clock
from cronloupe_gui.kit.inspector import Code, Details, Part, Prose, Title, Tree
from cronloupe_gui.kit.messages import Note
from cronloupe_gui.kit.secrecy import secrecy
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.expected_words import success_text
from cronloupe_gui.shell.run_words import durations_chart, job_name, run_parts

_TOP_HOOKS = 8
# The inspector asks again every second.
_tree = lru_cache(maxsize=1)(args_tree)


def describe_event(row: Row) -> Iterator[Part]:
    listing, event = row
    snapshot = listing.snapshot
    yield Title(event.hook or "(no hook)", [status_pill(row)])
    shown = event._replace(args=secrecy.shown(event.args))
    if (name := job_name(listing.session, event)) != event.hook:
        yield Prose("", name)
    if about := note(shown):
        yield Prose("", about, Tone.MUTED)
    if event.problem:
        yield Note(f"{event.problem.label}. {event.problem.effect}", Tone.BAD)
    if pause := listing.facts.pause(event):
        said = f"Paused by {pause.by}."
        if line := snapshot.pauses.get(event.hook):
            when = clock.short(line.time, listing.session.zone, snapshot.taken)
            said = f"Paused by {line.by}, {when}" + (f": “{line.note}”" if line.note else ".")
        timed = timed_pause(event, snapshot.taken)
        end = f" The pause ends on {clock.exact(timed.until, snapshot.zone)}." if timed else ""
        yield Note(f"{said} {pause.effect}{end}", Tone.INFO)
    for flag in listing.facts.flags(event):
        lead = "" if flag is Flag.LATE else f"{flag.label}. "
        yield Note(lead + flag.effect, Tone.WARNING)

    timing = [
        ("Plugin", plugin(row) or "Unknown"),
        ("Next run", calm(next_run(row))),
        ("Time", exact_time(row)),
        ("Repeats", repeats(event)),
    ]
    if event.schedule:
        timing.append(("Schedule", event.schedule))
        if not (event.problem or pause):
            later = next_runs(event.time, event.interval, snapshot.now(), 2)[1:]
            timing += [("Then", clock.exact(time, snapshot.zone)) for time in later]
    yield Details("", timing)
    if expected := listing.expected.get(event.hook):
        yield Prose("Expected", success_text(expected, snapshot.zone))
    if snapshot.recent_runs:
        yield from _runs(snapshot.recent_runs.runs_of(event), event, snapshot)

    yield from secrecy.notes(event.args)
    if job := job_of(shown):
        yield Code("Action", job.action)
    if event.args == NO_ARGS:
        yield Prose("Arguments", "None", Tone.MUTED)
    else:
        yield Tree("Arguments", _tree(shown.args))
    if snapshot.code or not listing.session.profile.demo:
        yield _callbacks(snapshot, event)
    place = ("Cavalcade job", str(event.job)) if event.job else ("Timestamp", str(event.when))
    yield Details("Stored as", [place, ("Key", event.sig)])


def _runs(runs: Sequence[Run], event: Event, snapshot: Snapshot) -> Iterator[Part]:
    heading = "Last run" if event.schedule else "Last run of this hook"
    if runs:
        yield from run_parts(runs[-1], snapshot, heading)
        yield from durations_chart(runs)
    elif event.schedule:
        yield Prose(heading, "None on record", Tone.MUTED)


def _callbacks(snapshot: Snapshot, event: Event) -> Prose:
    if snapshot.code is None:
        unknown = "Add the site's WordPress folder, or the companion, to see the code that runs."
        return Prose("Callbacks", f"Unknown. {snapshot.code_problem or unknown}", Tone.MUTED)
    callbacks = snapshot.code.callbacks_of(event.hook)
    if not callbacks:
        return Prose("Callbacks", "Not read yet" if callbacks is None else "None", Tone.MUTED)
    blocks = []
    for each in callbacks:
        name = each.name if each.exists else f"{each.name} does not exist: firing is a fatal error"
        origin = ", ".join(filter(None, [each.owner, f"priority {each.priority}"]))
        blocks.append("\n".join(map(printable, filter(None, [name, origin, each.location]))))
    return Prose("Callbacks", "\n\n".join(blocks))


def describe_selection(rows: list[Row]) -> list[Part]:
    hooks = Counter([event.hook for _, event in rows])
    return [Title(f"{count(len(rows), 'event')} selected"), _top_hooks("Hooks", hooks)]


def describe_site(listing: EventListing) -> list[Part]:
    snapshot = listing.snapshot
    facts = [
        *[("Site title", snapshot.name)] * (snapshot.name not in ("", listing.name)),
        ("Events", f"{len(snapshot.events):,}" if snapshot.knows_events else "Unknown"),
        ("Cron row", byte_size(snapshot.row_size)),
        ("Time zone", str(snapshot.zone)),
        ("Prefix", snapshot.prefix),
    ]
    if snapshot.code:
        facts += [
            ("WordPress", snapshot.code.wordpress_version),
            ("PHP", snapshot.code.php_version),
        ]
    parts: list[Part] = [Title(listing.name), Details("", facts)]
    hooks = Counter([event.hook for _, event in listing.rows])
    if repeated := Counter({hook: number for hook, number in hooks.items() if number > 1}):
        parts.append(_top_hooks("Hooks with most events", repeated))
    if listing.rows:
        parts.append(Prose("", "Select an event to see it in full.", Tone.MUTED))
    return parts


def _top_hooks(heading: str, hooks: Counter[str]) -> Prose:
    lines = [f"{number:,} × {printable(hook)}" for hook, number in hooks.most_common(_TOP_HOOKS)]
    if len(hooks) > _TOP_HOOKS:
        lines.append(f"and {count(len(hooks) - _TOP_HOOKS, 'other hook')}")
    return Prose(heading, "\n".join(lines))
