"""The words for failed runs, whether the record, the error log or the queue tells of them."""

from collections.abc import Sequence

from cronloupe_core.base.text import byte_size, printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import listed, short
from cronloupe_core.model.health.job import JobHistory
from cronloupe_core.model.history.run import Run, RunResult, Trigger

_ADVICE = {
    RunResult.MEMORY: "Raise PHP's memory_limit for cron, or have the job work in smaller batches.",
    RunResult.TIMEOUT: "Run cron from the command line, which has no time limit, or have the job "
    "work in smaller batches.",
    RunResult.NEVER_FINISHED: "PHP was killed, as by the server's request timeout, a lack of "
    "memory or a restart. The server's logs say which. A shorter job avoids the first two.",
}


def failure_words(job: JobHistory, failed: Sequence[Run], facts: Facts) -> str:
    last = failed[-1]
    series = next((each.runs for each in job.series if last in each.runs), failed)
    runs = [run for run in series if run.started >= failed[0].started and not run.result.is_open]
    runs = [run for run in runs if run in failed or run.trigger != Trigger.CRONLOUPE]
    times = "its last run" if len(runs) == 1 else f"its last {len(runs)} runs"
    if len(failed) < len(runs):
        times = f"{len(failed)} of {times}"
    who = facts.job(job.hook, last.plugin)
    culprit = short(name) if (name := last.details.error_plugin) else ""
    where = f" in {culprit}" if culprit and not who.endswith(f"({culprit})") else ""
    return f"{who} failed {times}{where}: {short(what_failed(last, facts))}"


def what_failed(run: Run, facts: Facts) -> str:
    if not run.has_failed:
        request = next((r for r in run.details.outside_requests if r.has_failed), None)
        return f"{request.outcome} from {request.host}" if request else "its requests failed"
    error = run.details.error.message if run.details.error else run.note
    return run.result if run.result in _ADVICE or not error else _masked(run, error, facts)


def run_lines(runs: Sequence[Run], facts: Facts) -> tuple[str, ...]:
    def line(run: Run) -> str:
        what = f"{run.result}. {_masked(run, run.explanation, facts)}"
        if not (run.has_failed or run.has_succeeded or run.result.is_open):
            what = f"every outside request failed: {what_failed(run, facts)}."
        source = f" {run.note}" if run.details.error and run.note else ""
        return printable(f"{facts.since(run.started)} ago: {what}{source}".strip())

    return listed(map(line, reversed(runs)), len(runs), 3)


def failure_advice(run: Run, facts: Facts) -> str:
    details = run.details
    if not run.has_failed:
        status = next((r.status for r in details.outside_requests if r.has_failed), 0)
        if status in (401, 403):
            return "The other server refuses the job. Check the key in its plugin's settings."
        if status >= 500 or status == 429:
            return "The other server answers, but fails or limits requests. Check that service."
        return f"Check the job's address{'' if status else ', and that this server can reach it'}."
    if run.result is RunResult.MEMORY and (details.memory_limit or 0) > 0:
        return f"{_ADVICE[run.result]} It had {byte_size(details.memory_limit or 0)}."
    if details.waiting_for:
        return f"It was waiting for {short(details.waiting_for)}. Check that server."
    owner = facts.snapshot.owners.of(run.hook)
    plugin = details.error_plugin or run.plugin or (owner and not owner.is_guess and owner.name)
    mend = f"Remove the cause that the error names, or update {short(plugin or 'its plugin')}."
    return _ADVICE.get(run.result, mend)


def _masked(run: Run, text: str, facts: Facts) -> str:
    """An error may quote the job's secret arguments."""
    for args in {event.args for event in facts.row.by_hook.get(run.hook, ())[:20]} or [b""]:
        text = masked_text(text, args)
    return printable(facts.shortened(text)[:600])
