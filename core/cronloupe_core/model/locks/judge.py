"""From option rows to locks: which rows are locks, their state, and how each is released."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import count, to_bytes, to_text
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT
from cronloupe_core.model.locks import token
from cronloupe_core.model.locks.catalogue import Catalogue
from cronloupe_core.model.locks.cron_lock import judge_cron_lock
from cronloupe_core.model.locks.kind import LockKind, split_name, timeout_name
from cronloupe_core.model.locks.lock import HOLD_OWNER, NOTHING, Lock, LockState, LockVerdict
from cronloupe_core.model.locks.names import has_lock_word, is_named_as_credential, is_named_as_lock
from cronloupe_core.model.locks.times import (
    by_age,
    by_expiry,
    by_usual_age,
    read_time,
    read_utc_date,
)
from cronloupe_core.model.options import OptionRow, RowChange
from cronloupe_core.model.queue.hold import with_queue_hold
from cronloupe_core.php.serialized import dump, parse
from cronloupe_core.php.values import decode_key, scalar

_TOKEN = LockKind(
    "*", "Job lock", "This job, on every server", value="token", exact=True, taken_over=True
)
_UNKNOWN = LockKind("*", "Unknown", "Unknown")
# What a plugin leaves when it empties a row instead of deleting it.
_EMPTIED = (
    *("", "0", "no", "off", "false", "null", "unlocked", "[]", "{}"),
    *("b:0;", "i:0;", "N;", "a:0:{}", 'O:8:"stdClass":0:{}'),
)
_DOUBT = (LockState.STALE, LockState.UNKNOWN, LockState.HELD)
_NO_FORMAT = "It is named as a lock, but its format is not known. Add a pattern to describe it."
_MISFIT = "Its value is not that of such a lock. It may be a setting."

# Sitemeta can hold several rows of one name.
_Index = dict[tuple[str, str], list[OptionRow]]


def find_locks(
    rows: Sequence[OptionRow],
    now: float,
    catalogue: Catalogue,
    cron_holder_gone: bool = False,
    cron_timeout: int = DEFAULT_TIMEOUT,
) -> tuple[Lock, ...]:
    """The locks among `rows`, by name. Free locks are left out."""
    index: _Index = defaultdict(list)
    groups: dict[tuple[str, LockKind, str], list[OptionRow]] = defaultdict(list)
    # Twins that are alike are one row here, since one statement changes them all.
    for row in sorted(set(rows), key=lambda row: (row.table, row.name, row.value)):
        index[row.table, row.name].append(row)
        storage, name = split_name(row.name)
        if storage != "option" and name.startswith("timeout_"):
            continue
        kind = _kind(name, row.value, catalogue.kind_of(storage, name))
        if kind and not is_free(kind, row.value):
            # Rows of one name are one lock only where the catalogue lists their places together.
            apart = storage if kind.stored == _UNKNOWN.stored else ""
            groups[name, kind, apart].append(row)
    locks = []
    for (name, kind, _), held in groups.items():
        lock = _lock(name, kind, held, index, now)
        if kind.value == "cron":
            lock = judge_cron_lock(lock, now, cron_holder_gone, cron_timeout)
        if kind.release != "never" or lock.state is LockState.HELD or _is_stuck(held[0].value):
            locks.append(lock)
    return tuple(sorted(with_queue_hold(locks, rows), key=lambda lock: (lock.name, lock.place)))


def _kind(name: str, value: bytes, listed: LockKind | None) -> LockKind | None:
    if listed and (listed.value == "cron" or (listed.value == "token" and not listed.exact)):
        return listed
    has_token = b"token" in value and "lock" in name.lower()
    if has_token and token.is_token_lock(value):
        if listed and listed.value == "token":
            return listed
        is_hold = token.token_of(value).startswith(token.HOLD_PREFIX)
        is_named_so = has_lock_word(name) and not is_named_as_credential(name)
        return _TOKEN if is_hold or is_named_so else None
    if listed and not listed.exact:
        return listed
    is_credential = is_named_as_credential(name) or (has_token and token.is_credential(value))
    if not is_named_as_lock(name) or is_credential:
        return None  # Such as "wp_cron_lock_timeout": a setting.
    return listed or _UNKNOWN


def is_free(kind: LockKind, value: bytes) -> bool:
    text = to_text(_member(value, kind.key) if kind.key else value)
    return text in kind.free or (bool(kind.free) and kind.is_loose and text in _EMPTIED)


def _is_stuck(value: bytes) -> bool:
    """For a kind that has no free value: its owner can neither take the row nor see it expire."""
    return value in (b"", b"0")


def judge_value(
    kind: LockKind, value: bytes, now: float, timeout: float | None = None
) -> LockVerdict:
    """`timeout` is the expiry of the transient that holds the value."""
    if kind is _UNKNOWN:
        return LockVerdict(LockState.UNKNOWN, _NO_FORMAT, expires=timeout)
    if kind.value == "token":
        verdict = token.judge_token(value, now, kind.exact)
        if timeout is not None and verdict.expires is not None and timeout < verdict.expires:
            verdict = by_expiry(verdict.taken, timeout, now)
        return _with_blocks(verdict, kind.taken_over or (timeout or now) < now)
    if timeout is None and _is_stuck(value):
        return LockVerdict(LockState.STALE, "It holds no time, so it never expires by itself.")
    stored = _member(value, kind.key) if kind.key else value
    if not kind.fits(stored):
        return LockVerdict(LockState.UNKNOWN, _MISFIT)
    moment = read_time(stored)
    if timeout is not None:
        taken = moment if kind.value == "taken" else None
        return _with_blocks(by_expiry(taken, timeout, now), is_taken_over=True)
    if moment is None:
        return LockVerdict(LockState.UNKNOWN, "It holds no time that can be read.")
    if kind.value == "expiry":
        verdict = by_expiry(None, moment, now)
    elif kind.usual_lifetime:
        verdict = by_usual_age(moment, kind.usual_lifetime, kind.lifetime, now)
    else:
        verdict = by_age(moment, kind.lifetime, now)
    return _with_blocks(verdict, kind.taken_over)


def _with_blocks(verdict: LockVerdict, is_taken_over: bool) -> LockVerdict:
    is_harmless = is_taken_over and verdict.state is LockState.STALE
    return replace(verdict, blocks=NOTHING) if is_harmless else verdict


def _lock(name: str, kind: LockKind, held: list[OptionRow], index: _Index, now: float) -> Lock:
    verdicts, timeouts = [], []
    dates = index.get((held[0].table, kind.companion(kind.time_row, name)), [])
    for row in held:
        own = index.get((row.table, kind.expiry_row or timeout_name(row.name)), [])
        timeouts += [timeout for timeout in own if timeout not in timeouts]
        taken = next((read_utc_date(date.value) for date in dates), None)
        if taken and kind.fits(row.value):
            verdicts.append(_with_blocks(by_age(taken, kind.lifetime, now), kind.taken_over))
        elif None in (ends := [read_time(timeout.value) for timeout in own]):
            verdicts.append(LockVerdict(LockState.UNKNOWN, "Its timeout cannot be read."))
        else:
            verdicts.append(
                judge_value(kind, row.value, now, max(filter(None, ends), default=None))
            )
    # A release takes all its rows, so it is stale only if each of them is.
    verdict = max(verdicts, key=lambda v: (_DOUBT.index(v.state), not v.blocks, v.expires or 0))
    counters = index.get((held[0].table, kind.companion(kind.counter, name)), [])
    changes = [RowChange(row, _released(kind, row)) for row in held]
    if kind.release in ("delete", "never"):
        changes += [RowChange(row, None) for row in timeouts]
    changes += [RowChange(row, row) for row in dates]
    changes += [RowChange(row, _lowered(row)) for row in counters]
    holder = token.token_of(held[0].value) if kind.value == "token" else ""
    return Lock(
        name=name,
        state=verdict.state,
        owner=HOLD_OWNER if holder.startswith(token.HOLD_PREFIX) else kind.owner,
        blocks=verdict.blocks or kind.blocks,
        reason=verdict.reason,
        effect=release_effect(kind, name, len(changes)),
        taken=verdict.taken or max(filter(None, (v.taken for v in verdicts)), default=None),
        expires=verdict.expires,
        rows=(*held, *timeouts, *dates, *counters),
        release=tuple(changes),
        raw_sql=kind.raw_sql,
        token=holder,
        can_hold=kind.value == "token" and verdict.state is not LockState.UNKNOWN,
        jobs=kind.jobs,
        resumed_by=kind.resumed_by,
    )


def _released(kind: LockKind, row: OptionRow) -> OptionRow | None:
    match kind.release:
        case "set":
            return replace(row, value=to_bytes(kind.free[0]))
        case "rename":
            return replace(row, name=kind.companion(kind.rename_to, row.name))
        case "remove-key":
            root = parse(row.value)
            root.members = [item for item in root.items or () if decode_key(item[0]) != kind.key]
            return replace(row, value=dump(root))
    return None


def _lowered(counter: OptionRow) -> OptionRow:
    holders = int(counter.value[:18]) if counter.value.isdigit() else 0
    return replace(counter, value=b"%d" % max(holders - 1, 0))


def release_effect(kind: LockKind, name: str, rows: int = 1) -> str:
    match kind.release:
        case "set":
            return f"Sets it to {kind.free[0] or 'empty'}, which its owner reads as free."
        case "rename":
            return f"Renames it to {kind.companion(kind.rename_to, name)} and lowers its counter."
        case "remove-key":
            return f'Removes the "{kind.key}" key and keeps the rest of the row.'
        case "never":
            return "Deletes its row. One that holds a time frees itself when that has passed."
    return "Deletes its row." if rows == 1 else f"Deletes its {count(rows, 'row')}."


def _member(value: bytes, key: str) -> bytes:
    """The text of one member of a serialized array; empty where there is none."""
    try:
        items = parse(value).items or ()
    except UnreadableData:
        return b""
    found = next((scalar(member) for name, member in items if decode_key(name) == key), None)
    return to_bytes(str(found or ""))
