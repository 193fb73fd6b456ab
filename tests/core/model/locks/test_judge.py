import json
import random
from types import SimpleNamespace

import pytest

from cronloupe_core.base.errors import InvalidInput, StoreFailure
from cronloupe_core.model.cron.lock_value import HOLD_MARK, LEASE_MARK, WRITE_MARK, new_lock_value
from cronloupe_core.model.locks.heartbeat import Heartbeats
from cronloupe_core.model.locks.holder import with_live_holder
from cronloupe_core.model.locks.judge import find_locks
from cronloupe_core.model.locks.kind import LockKind
from cronloupe_core.model.options import OptionRow
from cronloupe_core.store.lock_patterns import load_catalogue, save_patterns
from tests.core.model.locks.samples import samples, token_lock

NOW = 1_800_000_000
OLD = NOW - 30 * 86400
CREDENTIALS = json.dumps({"client_id": "c", "token": "t", "refresh_token": "r", "expires_at": OLD})


def as_json(**members):
    return json.dumps({"token": "a", "expires_at": OLD, "acquired_at": OLD - 300, **members})


def locks_in(rows, now=NOW, **options):
    rows = [
        OptionRow("options", name, value if isinstance(value, bytes) else str(value).encode())
        for name, value in rows.items()
    ]
    return find_locks(rows, now, load_catalogue(), **options)


def state_of(rows, **options):
    return ", ".join(lock.state for lock in locks_in(rows, **options)) or "not listed"


def test_the_samples_cover_the_catalogue():
    elsewhere = {"action_scheduler_lock_*", "wf_scanRunning", "*.lock"}
    patterns = {kind.pattern for kind in load_catalogue().built_in}
    assert patterns == {sample.pattern for sample in samples(NOW)} | elsewhere


@pytest.mark.parametrize(
    ("name", "value", "state"),
    [
        ("core_updater.lock", NOW - 899, "held"),
        ("core_updater.lock", NOW - 901, "stale"),
        ("auto_updater.lock", NOW - 901, "held"),
        ("term_split.lock", "0", "stale"),
        ("term_split.lock", f"Last run: {OLD}", "unknown"),
        ("theme.header.lock", "0", "not listed"),
        ("theme.header.lock", "", "not listed"),
        ("theme.header.lock", "1", "unknown"),
        ("big_import.lock", NOW - 3599, "held"),
        ("big_import.lock", NOW - 3720, "unknown"),
        ("big_import.lock", OLD, "unknown"),
        ("action_scheduler_lock_async-request-runner", "", "stale"),
        ("updraft_lock_admin", f"since {OLD}", "unknown"),
        ("jp_sync_lock_note", "2020-01-01T00:00:00Z", "unknown"),
        ("jpsq_sync_checkout", OLD, "unknown"),
        ("_transient_x_process_lock", OLD, "unknown"),
        ("any.lock", NOW + 86400, "unknown"),
        ("composer.lock", '{"packages":[]}', "unknown"),
        ("action_scheduler_lock_async-request-runner", f"6b49.123|{NOW + 30}", "held"),
        ("action_scheduler_lock_async-request-runner", NOW - 30, "not listed"),
        ("_site_transient_x_process_lock", f"0.5 {NOW - 30}", "held"),
        ("_site_transient_x_process_lock", f"0.5 {NOW - 86000}", "unknown"),
        ("_site_transient_x_process_lock", f"0.5 {NOW - 86401}", "stale"),
        ("_site_transient_timeout_x_process_lock", NOW - 61, "not listed"),
        ("_transient_wc_installing", "yes", "unknown"),
        ("jp_sync_lock_full_sync", "", "not listed"),
        ("updraft_lock_backup", "0", "not listed"),
        ("updraftplus_locked_fd", "1", "unknown"),
        ("yoast_migrations_free", 'a:1:{s:7:"version";s:4:"22.0";}', "not listed"),
        ("yoast_migrations_free", 'a:1:{s:4:"lock"', "not listed"),
        *(("x_cron_lock_job", empty, "not listed") for empty in ("", "0", "a:0:{}", "{}", "b:0;")),
        ("shop_cron_lock_mail", "running", "unknown"),
        ("my_cron_lock_dir", "/var/lock/shop", "not listed"),
        ("x_cron_lock_job", as_json(host="web1"), "unknown"),
        ("x_cron_lock_job", as_json(acquired_at="never"), "unknown"),
        ("x_cron_lock_job", as_json(token=["a"]), "unknown"),
        ("x_cron_lock_rotate_key", as_json(), "stale"),
        ("x_cron_lock_job", f'{{"token":"a","expires_at":{OLD}}}', "stale"),
        ("x_cron_lock_api_token", f'{{"token":"a","expires_at":{OLD}}}', "not listed"),
        ("import_lock", as_json(host="web1"), "unknown"),
        ("oauth_refresh_lock", as_json(), "stale"),
        ("smart_lock_oauth", as_json(), "not listed"),
        ("smart_lock_cloud", as_json(token="eyJ" * 60), "unknown"),
        ("smart_lock_cloud", f'{{"token":"a","expires_at":{OLD}}}', "unknown"),
        ("smart_lock_api_credentials", CREDENTIALS, "not listed"),
        ("door_cron_lock_account", CREDENTIALS, "not listed"),
        ("x_cron_lock_job", token_lock(NOW, NOW + 9)[:-9], "unknown"),
        ("x_cron_lock_job", '{"token":"abc"}', "unknown"),
        ("x_cron_lock_job", NOW - 5, "unknown"),
        ("x_cron_lock_job", '{"owner":"web1"}', "unknown"),
        ("x_cron_lock_job", as_json(expires_at=str(NOW + 5)), "held"),
        ("x_cron_lock_job", as_json(expires_at=OLD * 1000), "unknown"),
        ("x_cron_lock_job", as_json(expires_at="2020-01-01T00:00:00Z"), "stale"),
        ("x_cron_lock_job", as_json(expires_at="2020-01-01 00:00:00"), "unknown"),
        ("x_cron_lock_clear_logs", token_lock(NOW - 9, NOW - 1), "stale"),
        ("wp_cron_lock_timeout", "sixty", "not listed"),
        ("importLock", token_lock(NOW - 9, NOW - 1), "stale"),
        *(
            (name, as_json(), "not listed")
            for name in ("blocklist_sync", "clockify_sync", "unlock_protocol", "door_lock_account")
        ),
        ("site_lock_pin", "4711", "not listed"),
        ("jetpack_sync_dedicated_spawn_lock_expires", OLD, "not listed"),
        ("jetpack_sync_dedicated_spawn_lock", f"{OLD}.51", "stale"),
        ("jetpack_sync_dedicated_spawn_lock", "0b6e3f1c-5a52-4c0e-9d0b-7f1f6a0c2e11", "unknown"),
        ("_transient_jetpack-sitemap-state-lock", "1", "unknown"),
        ("newsletter_engine_lock", NOW - 600, "unknown"),
        ("newsletter_engine_lock", "0", "not listed"),
        ("itsec-lock-backup", "0", "stale"),
        ("itsec-lock-backup", "on", "unknown"),
        ("blockchain_api", f'{{"token":"a","expires_at":{NOW - 5}}}', "not listed"),
        ("my_import_lock", "busy", "unknown"),
        ("_transient_lock_feed_7", "1", "unknown"),
        ("my_import_lock", "0", "not listed"),
        ("my_import_lock_timeout", "300", "not listed"),
        *(
            (name, "1", "not listed")
            for name in (
                "widget_block",
                "generateblocks",
                "jetpack_sync_non_blocking",
                "jetpack_waf_ip_block_list",
                "wpcom_locked_mode",
                "limit_login_lockouts",
                "updraft_adminlocking",
                "updraftplus_unlocked_fd",
                "updraftplus_last_lock_time_fd",
                "_transient_wp_styles_for_blocks",
            )
        ),
    ],
)
def test_states(name, value, state):
    assert state_of({name: value}) == state


@pytest.mark.parametrize(
    ("value", "options", "state"),
    [
        (f"{NOW - 10}.5", {}, "held"),
        (f"{NOW - 61}.5", {}, "unknown"),
        (f"{NOW - 100}.5", {"cron_timeout": 120}, "held"),
        (f"{NOW - 100}.5", {"cron_holder_gone": True}, "stale"),
        (f"{NOW - 10}.5", {"cron_holder_gone": True}, "held"),
        (f"{NOW - 902}.5", {}, "stale"),
        (f"{NOW - 902}.5", {"cron_timeout": 1800}, "held"),
        (f"{NOW + 601}.5", {}, "stale"),
        ("yes", {}, "stale"),
        ("", {}, "not listed"),
        (new_lock_value(NOW + 200, HOLD_MARK), {"cron_holder_gone": True}, "held"),
        (new_lock_value(NOW - 61, HOLD_MARK), {}, "stale"),
    ],
    ids=range(12),
)
def test_doing_cron(value, options, state):
    assert state_of({"_transient_doing_cron": value}, **options) == state


@pytest.mark.parametrize("mark", [WRITE_MARK, LEASE_MARK])
def test_a_cron_lock_taken_for_a_write_is_shown_as_ours(mark):
    [lock] = locks_in({"_transient_doing_cron": new_lock_value(NOW, mark)})
    assert lock.owner == "Cronloupe"


@pytest.mark.parametrize(
    "rows",
    [
        {"_transient_x_cron_lock_job": "running", "_transient_timeout_x_cron_lock_job": OLD},
        {"_transient_x_process_lock": "a:1:{i:0;i:1;}", "_transient_timeout_x_process_lock": OLD},
        {"wc_installing": OLD, "_transient_wc_installing": "yes"},
        {"updraftplus_locked_x": "admin", "updraftplus_last_lock_time_x": "2020-01-01 00:00:00"},
    ],
)
def test_one_old_row_does_not_make_the_others_stale(rows):
    assert state_of(rows) == "unknown"


@pytest.mark.parametrize("timeout", [99_999_999_999, 2**63 - 1, "never"])
def test_a_timeout_that_cannot_be_read_is_not_a_missing_one(timeout):
    rows = {"_transient_x_process_lock": f"0.5 {OLD}", "_transient_timeout_x_process_lock": timeout}
    assert state_of(rows) == "unknown"


def test_only_a_stale_lock_that_is_never_taken_over_blocks():
    expired = locks_in({name: value for one in samples(OLD) for name, value in one.rows.items()})
    assert {(lock.state, lock.is_harmless) for lock in expired} == {("stale", True)}
    stuck = {
        "_site_transient_x_process_lock": f"0.5 {OLD}",
        "_transient_doing_cron": "yes",
        "action_scheduler_lock_async-request-runner": "",
        "core_updater.lock": "",
    }
    assert [lock.blocks for lock in locks_in(stuck)] == [
        "Background requests that run the queue",
        "Updates of WordPress itself",
        "Runs started by a system cron",
        "This plugin's background queue",
    ]


UPDRAFT = next(one.rows for one in samples(NOW - 600) if one.pattern == "updraftplus_locked_*")
OVERRUN = {"x_cron_lock_job": token_lock(NOW - 600, NOW - 300)}


@pytest.mark.parametrize(
    ("rows", "hook", "began", "result", "state"),
    [
        (UPDRAFT, "updraft_backup", 601, "running", "held"),
        (UPDRAFT, "updraft_backup_resume", 20, "running", "held"),
        (UPDRAFT, "updraft_backup", 601, "no end yet", "unknown"),
        (UPDRAFT, "other", 20, "running", "stale"),
        (OVERRUN, "other", 601, "running", "unknown"),
        (OVERRUN, "other", 200, "running", "stale"),
        ({"core_updater.lock": ""}, "other", 601, "running", "stale"),
    ],
)
def test_a_holder_that_may_be_alive_keeps_its_lock(rows, hook, began, result, state):
    (lock,) = locks_in(rows)
    run = SimpleNamespace(hook=hook, started=NOW - began, result=result)
    assert (lock.state, with_live_holder(lock, [run], (), NOW).state) == ("stale", state)


def test_an_own_pattern_counts_as_knowledge():
    rows = {"big_a.lock": NOW - 21000, "big_b.lock": NOW - 22000, "x_cron_lock_y": as_json(pid=7)}
    assert state_of(rows) == "unknown, unknown, unknown"
    save_patterns([LockKind("big_*", "Big", lifetime=21600), LockKind("x_cr*", "X", value="token")])
    assert state_of(rows) == "held, stale, stale"


def test_an_option_and_a_transient_of_one_name_are_two_locks():
    locks = locks_in(
        {"job_lock": token_lock(NOW - 9, NOW - 1), "_transient_job_lock": token_lock(NOW, NOW + 9)}
    )
    assert {lock.place[1]: lock.state for lock in locks} == {
        "job_lock": "stale",
        "_transient_job_lock": "held",
    }


def test_damaged_rows_never_hide_another_lock():
    rng = random.Random(3)
    rows = {name: value for sample in samples(NOW) for name, value in sample.rows.items()}
    rows["json_cron_lock_x"] = f'{{"token":"\\ud800","expires_at":{NOW},"acquired_at":1}}'
    pieces = [b"", b"\xff", b"9" * 400, b"9999-12-31 23:59:59", b"{" * 900, b"R:1;", b"d:NAN;"]
    for _ in range(400):
        damaged = {}
        for name, value in rows.items():
            start, end = sorted(rng.randrange(len(value) + 1) for _ in range(2))
            damaged[name] = value[:start].encode() + rng.choice(pieces) + value[end:].encode()
        locks = locks_in({**damaged, "sound.lock": NOW})
        assert [lock.state for lock in locks if lock.name == "sound.lock"] == ["held"]


def test_a_heartbeat_is_the_same_holder_with_a_later_expiry():
    beats = Heartbeats()

    def beat_after(now, value):
        (lock,) = locks_in({"x_cron_lock_job": value}, now)
        beats.observe([lock], now)
        return beats.last_beat(lock)

    assert beat_after(NOW, token_lock(NOW, NOW + 60)) is None
    assert beat_after(NOW + 5, token_lock(NOW, NOW + 65)) == NOW + 5
    assert beat_after(NOW + 9, token_lock(NOW, NOW + 65)) == NOW + 5
    assert beat_after(NOW + 12, token_lock(NOW + 11, NOW + 71, token="b")) is None


def test_own_patterns_are_saved_and_used():
    rows = {"acme[1]_busy": NOW - 200, "acme_until": NOW + 5}
    assert state_of(rows) == "not listed"
    kinds = (
        LockKind("acme[1]_*", "Acme", lifetime=120, release="set", free=("idle",)),
        LockKind("acme_until", "Acme", value="expiry"),
    )
    save_patterns(kinds)
    assert load_catalogue().own == kinds
    assert {"acme_until", "_transient_timeout_acme_until"} <= set(load_catalogue().name_patterns)
    busy, until = locks_in(rows)
    assert (busy.state, busy.release[0].after.value, until.state) == ("stale", b"idle", "held")


@pytest.mark.parametrize("pattern", ["*", "wp_*", "*cron*", "_transient_job", "a\nbcd"])
def test_a_pattern_that_could_do_harm_is_refused(pattern):
    with pytest.raises(InvalidInput):
        save_patterns([LockKind(pattern, "Acme", lifetime=60)])


@pytest.mark.parametrize("text", ["[[kind", "kind = 1", '[[kind]]\npattern = 5\nowner = "x"'])
def test_a_damaged_pattern_file_is_reported_and_kept(cronloupe_home, text):
    file = cronloupe_home / "lock-patterns.toml"
    file.write_text(text)
    assert str(file) in load_catalogue().problem
    assert state_of({"any.lock": NOW}) == "held"
    with pytest.raises(StoreFailure):
        save_patterns([])
    assert file.read_text() == text
