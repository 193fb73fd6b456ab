"""The evidence for a run, as the sections that both fronts show."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.history.run_details import OutsideRequest, RunDetails

WAITING, LOG = "Waiting for", "PHP log while it ran"


class Evidence(NamedTuple):
    """One section of a run's evidence."""

    heading: str
    lines: Sequence[str]  # Each is masked and printable.
    is_code: bool = False


def evidence_of(details: RunDetails, log: Iterable[str] = (), args: bytes = b"") -> list[Evidence]:
    """Returns the sections that have something to say. `args` are masked in the `log` too."""
    entries = (masked_text(entry, args) for entry in log)
    trace = details.error.trace if details.error else ()
    sections = [
        Evidence("Stack trace", [f"#{at} {call}" for at, call in enumerate(trace)], is_code=True),
        Evidence("Outside requests", [*map(_request_line, details.outside_requests)]),
        Evidence("PHP warnings", [*map(str, details.warnings)]),
        Evidence(LOG, [printable(line) for each in entries for line in each.splitlines()], True),
    ]
    return [section for section in sections if section.lines]


def run_evidence(run: Run, now: float) -> list[Evidence]:
    """Returns what the run's own row tells. `RunHistory.evidence` asks the site for more."""
    details, sections = run.details, []
    if host := details.waiting_for:
        if run.result.is_open:
            waited = duration(max(now - details.waiting_since, 0))
            sections.append(Evidence(WAITING, [f"An answer from {host}, for {waited} so far."]))
        else:
            sections.append(Evidence("When it was killed", [f"It was waiting for {host}."]))
    return sections + evidence_of(details)


def evidence_lines(sections: Iterable[Evidence]) -> list[str]:
    """Lays the sections out for a terminal."""
    return [
        line
        for section in sections
        for line in (f"{section.heading}:", *(f"  {each}" for each in section.lines))
    ]


def _request_line(request: OutsideRequest) -> str:
    times = f", {request.count:,} times" * (request.count > 1)
    name = f"{request.method} {request.host}".strip()
    return f"{name}: {request.outcome}{times}, in {seconds_text(request.seconds)}"
