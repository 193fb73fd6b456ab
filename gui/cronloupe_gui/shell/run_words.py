"""How a job and its recorded runs are shown, in whichever view."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from statistics import median

from cronloupe_core.base.text import count, duration
from cronloupe_core.model.companion.runs import RecordedRun, RunResult, seconds_text
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.edits import post_id
from cronloupe_core.model.health.finding import short
from cronloupe_gui.kit.bars import Bars
from cronloupe_gui.kit.clock import brief, clock
from cronloupe_gui.kit.inspector import Details, Part, Prose
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session

_PILLS = {
    RunResult.RAN: Pill("Ran", Tone.GOOD),
    RunResult.RUNNING: Pill("Running", Tone.INFO, "run"),
    RunResult.NO_END_YET: Pill("No end yet", Tone.MUTED, "unknown"),
    RunResult.UNKNOWN: Pill("Unknown", Tone.MUTED, "unknown"),
}


def job_name(session: Session, event: Event) -> str:
    """Its hook, or the post that it publishes."""
    if (number := post_id(event)) is None:
        return event.hook
    title = session.report.post_titles.get(number) if session.report else None
    return f"Publish “{short(title)}” (#{number})" if title else f"Publish post #{number}"


def result_pill(run: RecordedRun) -> Pill:
    return _PILLS.get(run.result) or Pill(run.result.capitalize(), Tone.BAD)


def last_run_cell(run: RecordedRun | None, now: float) -> str | Pill:
    """Calm text for a run that went well, so that the others stand out."""
    if run is None:
        return ""
    if run.result is not RunResult.RAN:
        return result_pill(run)
    age = now - run.started
    return "just now" if age < 60 else f"{brief(duration(age // 60 * 60))} ago"


def last_run_text(run: RecordedRun | None, zone: tzinfo) -> str:
    return f"{clock.exact(int(run.started), zone)}: {run.result}" if run else ""


def run_parts(run: RecordedRun, zone: tzinfo, heading: str = "") -> Iterator[Part]:
    late = run.lateness
    pairs = [
        ("Result", run.result.capitalize()),
        ("Began", clock.exact(int(run.started), zone)),
        ("Lateness", "" if late is None else duration(late) if late >= 1 else "On time"),
        ("Started by", run.trigger_label),
        ("Plugin", "" if heading else run.plugin),
        *run.usage,
    ]
    yield Details(heading, [pair for pair in pairs if pair[1]])
    if run.explanation:
        yield Prose("", run.explanation, Tone.BAD if run.result.is_failure else Tone.MUTED)
    if run.warnings:
        yield Prose("Warnings", "\n\n".join(run.warnings))


def durations_chart(runs: Sequence[RecordedRun]) -> Iterator[Part]:
    """`runs` are oldest first."""
    runs = [run for run in runs if not run.result.is_open]
    if len(known := [run.seconds for run in runs if run.seconds is not None]) > 1:
        bars = [(run.seconds, Tone.BAD if run.result.is_failure else Tone.INFO) for run in runs]
        failed = sum(run.result.is_failure for run in runs)
        usual, most = seconds_text(median(known)), seconds_text(max(known))
        heading = f"Last {count(len(runs), 'run')}" + (f", {failed} failed" if failed else "")
        yield Bars(heading, bars, f"Usually {usual}, at most {most}")
