"""Claims as locks. A runner claims a batch of actions, and no other starts while it has them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import tzinfo

from cronloupe_core.access.queue.schema import Schema, find_schema
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.tables.process_list import HolderWatch
from cronloupe_core.access.tables.reads import equals
from cronloupe_core.base.text import count, duration
from cronloupe_core.model.locks.lock import Lock, LockState, LockVerdict
from cronloupe_core.model.queue.action import ActionStatus, date_time
from cronloupe_core.model.queue.blockage import NAME_PREFIX, WHOLE_QUEUE
from cronloupe_core.model.site_code import SiteCode
from cronloupe_core.model.tables import Cell, Cells, TableChange

_DEFAULT_TIMEOUT = 300
# Actions are dated by PHP's clock, and connections by the database's.
_CLOCK_MARGIN = 60
_SHOWN_ACTIONS = 25
_GUARDS = ("action_id", "status", "claim_id", "last_attempt_gmt")
_OWN_ACTIONS = "Its own actions. Other batches still start"
_TIMED_OUT = "action marked as failed via Cronloupe: its runner never reported an end"


class ClaimReader:
    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        self._runners: dict[Cell, HolderWatch] = {}

    def read(self, code: SiteCode | None, zone: tzinfo) -> list[Lock]:
        """`zone` dates the log lines that a release adds."""
        if (schema := find_schema(self._access.tables)) is None:
            return []
        rows = schema.open_claimed((*_GUARDS, "hook"))
        claims: dict[Cell, list[Cells]] = defaultdict(list)
        for row in sorted(rows, key=lambda row: int(row["action_id"] or 0)):
            claims[row["claim_id"]].append(row)
        self._runners = {
            claim: self._runners.get(claim) or HolderWatch(self._access.process_list)
            for claim in claims
        }
        blocking = _blocking(schema, set(claims), code)
        blocks = {claim: WHOLE_QUEUE if claim in blocking else _OWN_ACTIONS for claim in claims}
        now = self._access.database.now()
        return [
            _lock(schema, actions, self._judge(schema, actions, code), blocks[claim], now, zone)
            for claim, actions in claims.items()
        ]

    def _judge(
        self, schema: Schema, actions: Sequence[Cells], code: SiteCode | None
    ) -> LockVerdict:
        claim, database = actions[0]["claim_id"], self._access.database
        timeout = _timeout(actions, code)
        now, limit = database.now(), timeout or _DEFAULT_TIMEOUT
        attempts = _attempts(actions)
        if attempts and max(attempts) + limit <= now:
            # Between two actions, only those that it has finished show that a runner is at work.
            attempts += _attempts(schema.matching(_GUARDS, equals("claim_id", int(claim or 0))))
        if not attempts:
            return LockVerdict(LockState.UNKNOWN, "Its actions do not say when they were claimed.")
        taken, last = min(attempts), max(attempts)
        if last + limit > now:
            reason = f"Its runner has started an action in the last {duration(limit)}."
            return LockVerdict(LockState.HELD, reason, taken, last + limit if timeout else None)
        silent = f"Its runner has not started an action in the last {duration(limit)}"
        if timeout:
            return LockVerdict(LockState.STALE, f"{silent}, the site's limit.", taken, last + limit)
        if self._runners[claim].has_ended(claim, last - _CLOCK_MARGIN, now):
            reason = f"{silent}, and is no longer connected to the database."
            return LockVerdict(LockState.STALE, reason, taken, last + limit)
        why = "The site sets no timeout" if code else "Only the site's PHP knows its timeout"
        return LockVerdict(
            LockState.UNKNOWN, f"{silent}. {why}, so it may still be at work.", taken
        )


def _blocking(schema: Schema, claims: set[Cell], code: SiteCode | None) -> set[Cell]:
    """The claims that keep another batch from starting."""
    if code is None or not claims:
        return claims
    # Action Scheduler 4 counts the rows of its claims table, where 3 counts by the actions alone.
    counted = claims - schema.deleted_claims() if code.queue_major_version >= 4 else claims
    return counted if len(counted) >= code.queue_batches else set()


def _attempts(actions: Sequence[Cells]) -> list[float]:
    return [time for action in actions if (time := date_time(action["last_attempt_gmt"]))]


def _timeout(actions: Sequence[Cells], code: SiteCode | None) -> int:
    """When the site's own cleaner would take all of them; 0 where that is never or not known."""
    if code is None:
        return 0
    limits = {
        code.queue_action_timeout
        if action["status"] == ActionStatus.RUNNING
        else code.queue_claim_timeout
        for action in actions
    }
    return max(limits) if all(limits) else 0


def _lock(
    schema: Schema,
    actions: Sequence[Cells],
    verdict: LockVerdict,
    blocks: str,
    now: float,
    zone: tzinfo,
) -> Lock:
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
    return Lock(
        name=f"{NAME_PREFIX}{actions[0]['claim_id']}",
        state=verdict.state,
        owner="Action Scheduler",
        blocks=blocks,
        reason=verdict.reason,
        effect=" and ".join(effects).capitalize() + ", as Action Scheduler's own cleaner would.",
        taken=verdict.taken,
        expires=verdict.expires,
        table_release=tuple(changes),
        details=tuple(
            (f"Action {action['action_id']}", f"{action['hook']} ({action['status']})")
            for action in actions[:_SHOWN_ACTIONS]
        ),
        raw_sql=True,
        token=str(actions[0]["claim_id"]),
    )
