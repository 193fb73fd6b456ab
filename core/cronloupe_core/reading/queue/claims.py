"""Claims as locks. A runner claims a batch of actions, and no other starts while it has them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import tzinfo

from sqlalchemy import column

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.table_rows import read_cells
from cronloupe_core.base.text import count, duration
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.queue.action import ActionStatus
from cronloupe_core.model.queue.blockage import NAME_PREFIX
from cronloupe_core.model.tables import Cell, Cells, TableChange
from cronloupe_core.reading.queue.schema import Schema, date_time, find_schema

CLAIM_TIMEOUT = 300
_SHOWN_ACTIONS = 25
_GUARDS = ("action_id", "status", "claim_id", "last_attempt_gmt")
_TIMED_OUT = "action marked as failed via Cronloupe: its runner never reported an end"


def claim_locks(access: SiteAccess, zone: tzinfo) -> list[Lock]:
    """`zone` dates the log lines that a release adds."""
    if (schema := find_schema(access)) is None:
        return []
    is_open = column("status").in_((ActionStatus.PENDING.value, ActionStatus.RUNNING.value))
    database = access.database
    rows = read_cells(database, schema.actions, (*_GUARDS, "hook"), column("claim_id") > 0, is_open)
    claims: dict[Cell, list[Cells]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: int(row["action_id"] or 0)):
        claims[row["claim_id"]].append(row)
    return [_lock(schema, actions, database.now(), zone) for actions in claims.values()]


def _lock(schema: Schema, actions: Sequence[Cells], now: float, zone: tzinfo) -> Lock:
    attempts = [time for action in actions if (time := date_time(action["last_attempt_gmt"]))]
    expires = max(attempts) + CLAIM_TIMEOUT if attempts else None
    is_held = expires is not None and expires > now
    changes: list[TableChange] = []
    running = 0
    for action in actions:
        before = {name: action[name] for name in _GUARDS}
        # As its own cleaner does. Put back to pending, a running action could run twice.
        if action["status"] == ActionStatus.RUNNING:
            running += 1
            change, message = schema.update(before, status=ActionStatus.FAILED.value), _TIMED_OUT
        else:
            change, message = schema.update(before, claim_id="0"), "action reset"
        changes += [change, *schema.log(action["action_id"], message, now, zone)]
    waiting = len(actions) - running
    effects = [
        *([f"returns {count(waiting, 'waiting action')} to the queue"] if waiting else []),
        *([f"marks {count(running, 'running action')} as failed"] if running else []),
    ]
    limit = duration(CLAIM_TIMEOUT)
    return Lock(
        name=f"{NAME_PREFIX}{actions[0]['claim_id']}",
        state=LockState.HELD if is_held else LockState.STALE,
        owner="Action Scheduler",
        blocks="The whole queue: no other batch starts meanwhile",
        reason=f"Its runner has {'' if is_held else 'not '}started an action in the last {limit}.",
        effect=" and ".join(effects).capitalize() + ", as Action Scheduler's own cleaner would.",
        taken=min(attempts, default=None),
        expires=expires,
        table_release=tuple(changes),
        details=tuple(
            (f"Action {action['action_id']}", f"{action['hook']} ({action['status']})")
            for action in actions[:_SHOWN_ACTIONS]
        ),
        raw_sql=True,
        token=str(actions[0]["claim_id"]),
    )
