"""Choosing events by hook, with the rules and words of `wp cron event run` and `delete`."""

from collections.abc import Collection, Sequence

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.arguments import args_summary, args_to_match
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.timed_pause import is_paused


def select_events(
    events: Sequence[Event],
    now: float,
    hooks: Collection[str] = (),
    due_now: bool = False,
    everything: bool = False,
    exclude: Collection[str] = (),
    match_args: str | None = None,
) -> list[Event]:
    if match_args is not None and len(hooks) != 1:
        raise InvalidInput("The --match-args parameter requires exactly one hook name.")
    if match_args is not None and (everything or due_now):
        raise InvalidInput("The --match-args parameter cannot be combined with --all or --due-now.")
    if not (hooks or due_now or everything):
        raise InvalidInput("Please specify one or more cron events, or use --due-now/--all.")
    if hooks and everything:
        raise InvalidInput("Please either specify cron events, or use --all.")
    if due_now and everything:
        raise InvalidInput("Please use either --due-now or --all.")

    wanted, unwanted = set(hooks), set(exclude)
    chosen = [event for event in events if event.hook in wanted] if hooks else events
    present = {event.hook for event in chosen}
    for hook in hooks:
        if hook not in present:
            raise InvalidInput(f"Invalid cron event '{printable(hook)}'")
    args = None if match_args is None else args_to_match(match_args)
    return [
        event
        for event in chosen
        if event.hook not in unwanted
        and (args is None or event.args == args)
        and (not due_now or event.is_due(now))
        and not (everything and is_paused(event, now))
    ]


def select_one(events: Sequence[Event], hook: str, match_args: str | None = None) -> Event:
    found = select_events(events, 0, [hook], match_args=match_args)
    name = printable(hook)
    if not found:
        raise InvalidInput(
            f"No event of hook '{name}' has those arguments. Types count: 5 is not \"5\"."
        )
    if len(found) == 1:
        return found[0]
    choices = list(dict.fromkeys(event.args for event in found))
    if len(choices) == 1:
        raise InvalidInput(
            f"Hook '{name}' has {len(found)} events with the same arguments. Pick one in the app, "
            "or remove the duplicates first."
        )
    examples = ", ".join(f"[{args_summary(args)}]" for args in choices[:3])
    raise InvalidInput(
        f"Hook '{name}' has {len(found)} events. Pick one with --sig or --match-args, such as "
        f"{examples}."
    )
