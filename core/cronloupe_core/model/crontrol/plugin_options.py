"""Reading and changing the options in which cron plugins keep pauses and schedules."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from cronloupe_core.base.errors import Refused, UnreadableData
from cronloupe_core.model.cron.event import Event, new_event
from cronloupe_core.model.options import OptionRow, RowChange
from cronloupe_core.model.settings import CRONTROL, MANAGER_PAUSED_OPTION, PAUSED_OPTION, Settings
from cronloupe_core.php.serialized import Value, dump, parse
from cronloupe_core.php.values import array_key, decode_key, encode, encode_key


def has_crontrol(settings: Settings) -> bool:
    return CRONTROL in settings.plugins


def require_crontrol(settings: Settings, way_out: str = "") -> None:
    if not has_crontrol(settings):
        raise Refused(f"This needs WP Crontrol, which is not active on the site. {way_out}".strip())


def paused_hooks(settings: Settings) -> frozenset[str]:
    """The option outlives the plugin, but then it pauses nothing."""
    return frozenset(map(str, settings.array(PAUSED_OPTION) if has_crontrol(settings) else ()))


def hook_pause(settings: Settings, hooks: Collection[str], paused: bool) -> RowChange:
    require_crontrol(settings, "Pause the events themselves instead.")
    return changed_members(settings, PAUSED_OPTION, dict.fromkeys(hooks, paused or None))


def manager_paused_events(settings: Settings) -> tuple[Event, ...]:
    """Advanced Cron Manager takes an event out of the cron row to pause it."""
    events = []
    for fields in settings.array(MANAGER_PAUSED_OPTION).values():
        if isinstance(fields, dict) and isinstance(fields.get("hook"), str):
            time, interval = (
                _whole(fields.get(key)) for key in ("execution_timestamp", "interval")
            )
            schedule = str(fields.get("schedule_slug") or "") if interval else ""
            args = encode(fields.get("args") or [])
            events.append(new_event(time, fields["hook"], args, schedule or None, interval or None))
    return tuple(events)


def _whole(value: object) -> int:
    return int(str(value)[:18]) if str(value).isdecimal() else 0


def changed_members(settings: Settings, option: str, members: Mapping[str, object]) -> RowChange:
    """Set members of an array option; None removes one. The others keep their bytes."""
    before = settings.rows.get(option)
    items = None
    with suppress(UnreadableData):
        items = parse(before.value).items if before else None
    kept = {decode_key(key): (key, value) for key, value in items or ()}
    for name, value in members.items():
        if value is None:
            kept.pop(array_key(name), None)
        else:
            kept[array_key(name)] = (encode_key(name), parse(encode(value)))
    data = dump(Value(b"a:", list(kept.values())))
    return RowChange(
        before, OptionRow("options", option, data, before.autoload if before else "yes")
    )
