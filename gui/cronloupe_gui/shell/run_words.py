"""How a job and its recorded runs are shown, in whichever view."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from statistics import median

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import count, duration
from cronloupe_core.model.companion.record import LATEST
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.edits import post_id
from cronloupe_core.model.health.finding import short
from cronloupe_core.model.history.evidence import Evidence, run_evidence
from cronloupe_core.model.history.run import Run, RunResult, RunSource
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_gui.kit.bars import Bars
from cronloupe_gui.kit.clock import brief, clock
from cronloupe_gui.kit.inspector import Code, Details, Part, Prose
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session

_PILLS = {
    RunResult.RAN: Pill("Ran", Tone.GOOD),
    RunResult.RUNNING: Pill("Running", Tone.INFO, "run"),
    RunResult.NO_END_YET: Pill("No end yet", Tone.MUTED, "unknown"),
    RunResult.EXIT: Pill("Exited", Tone.MUTED, "ok"),
    RunResult.UNKNOWN: Pill("Unknown", Tone.MUTED, "unknown"),
}


def job_name(session: Session, event: Event) -> str:
    """Its hook, or the post that it publishes."""
    if (number := post_id(event)) is None:
        return event.hook
    title = session.report.post_titles.get(number) if session.report else None
    return f"Publish “{short(title)}” (#{number})" if title else f"Publish post #{number}"


def result_pill(run: Run) -> Pill:
    if run.has_failed:
        return Pill(run.result.capitalize(), Tone.BAD)
    if run.details.all_requests_failed:
        return Pill("Requests failed", Tone.WARNING)
    return _PILLS[run.result]


def last_run_cell(run: Run | None, now: float) -> str | Pill:
    """Calm text for a run that went well, so that the others stand out."""
    if run is None:
        return ""
    if not run.has_succeeded:
        return result_pill(run)
    age = now - run.started
    return "just now" if age < 60 else f"{brief(duration(age // 60 * 60))} ago"


def last_run_text(run: Run | None, zone: tzinfo) -> str:
    return f"{clock.exact(int(run.started), zone)}: {run.result}" if run else ""


def evidence_parts(sections: Iterable[Evidence]) -> Iterator[Part]:
    for heading, lines, is_code in sections:
        yield Code(heading, "\n".join(lines)) if is_code else Prose(heading, "\n\n".join(lines))


def run_parts(
    run: Run, snapshot: Snapshot, heading: str = "", evidence: Sequence[Evidence] | None = None
) -> Iterator[Part]:
    """`evidence` is all that the site gave when asked. Until then, the run's own is shown."""
    late = run.lateness
    pairs = [
        ("Result", run.result.capitalize()),
        (
            "Ended" if run.source is RunSource.LOGGED else "Began",
            clock.exact(int(run.started), snapshot.zone),
        ),
        ("Lateness", "" if late is None else duration(late) if late >= 1 else "On time"),
        ("Started by", run.trigger_label),
        ("Plugin", "" if heading else run.plugin),
        *run.usage,
    ]
    if run.explanation:
        yield Prose(heading, run.explanation, Tone.BAD if run.has_failed else Tone.MUTED)
    yield Details("" if run.explanation else heading, [pair for pair in pairs if pair[1]])
    if run.details.all_requests_failed:
        yield Prose("", run.details.request_failure, Tone.WARNING)
    yield from evidence_parts(run_evidence(run, snapshot.taken) if evidence is None else evidence)


def durations_chart(runs: Sequence[Run]) -> Iterator[Part]:
    """`runs` are oldest first."""
    runs = [run for run in runs[-LATEST:] if not run.result.is_open]
    if len(known := [run.seconds for run in runs if run.seconds is not None]) > 1:
        bars = [(run.seconds, Tone.BAD if run.has_failed else Tone.INFO) for run in runs]
        failed = sum(run.has_failed for run in runs)
        usual, most = seconds_text(median(known)), seconds_text(max(known))
        heading = f"Last {count(len(runs), 'run')}" + (f", {failed} failed" if failed else "")
        yield Bars(heading, bars, f"Usually {usual}, at most {most}")
