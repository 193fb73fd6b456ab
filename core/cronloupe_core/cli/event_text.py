"""Events and their times in the words of `wp cron`."""

from datetime import date, timedelta, tzinfo
from functools import cache

from cronloupe_core.base.text import date_text, printable
from cronloupe_core.cli.console import Console
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.schedules import recurrence
from cronloupe_core.model.result import ItemResult, ItemState

_TWO_DIGITS = [f"{number:02}" for number in range(60)]


@cache
def _day(number: int) -> str:
    return (date(1970, 1, 1) + timedelta(number)).isoformat()


def gmt(time: int) -> str:
    """A time outside the calendar stays a number."""
    day, second = divmod(time, 86400)
    try:
        return (
            f"{_day(day)} {_TWO_DIGITS[second // 3600]}:{_TWO_DIGITS[second // 60 % 60]}"
            f":{_TWO_DIGITS[second % 60]}"
        )
    except OverflowError:
        return str(time)


def gmt_or_none(time: float | None) -> str | None:
    return None if time is None else gmt(int(time))


def local(time: int, zone: tzinfo) -> str:
    try:
        return date_text(time, zone)
    except OverflowError:
        return str(time)


def counted(number: int, noun: str = "cron event") -> str:
    """Without a thousands separator, since scripts read these."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def event_line(event: Event) -> str:
    repeats = f", every {recurrence(event)}" if event.schedule else ""
    return printable(f"{event.hook}({args_summary(event.args)}) at {gmt(event.time)} GMT{repeats}")


def step_line(step: Step) -> str:
    return "\n".join(
        f"{sign} {event_line(event)}" for sign, event in zip("-+", step, strict=True) if event
    )


def item_line(item: ItemResult) -> str:
    return (
        event_line(item.event)
        if item.event
        else printable(f"{item.name}: {item.detail}".rstrip(": "))
    )


def tell_evidence(console: Console, item: ItemResult) -> None:
    """A run that went well prints only what `wp cron` prints."""
    if item.evidence and (item.have_requests_failed or item.state is not ItemState.RAN):
        from cronloupe_core.model.history.evidence import evidence_lines

        console.log("\n".join(evidence_lines(item.evidence)))
