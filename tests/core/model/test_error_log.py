"""One crash, as each kind of server logs it."""

import random

import pytest

from cronloupe_core.model.health.crashes import may_be_of_cron, place_in_job
from cronloupe_core.model.health.error_log import log_entry

NOON = 1_767_268_800  # 1 January 2026, in UTC.
LINES = [
    "PHP Fatal error:  Uncaught Exception: No feed in C:x in /my site/acme/api.php:7",
    "Stack trace:",
    "#0 /my site/acme/acme.php(21): acme_fetch('password1')",
    "#1 /my site/wp-includes/class-wp-hook.php(308): acme_pull()",
    "#2 /my site/wp-includes/class-wp-hook.php(332): WP_Hook->apply_filters('', Array)",
    "#3 /my site/wp-includes/plugin.php(565): WP_Hook->do_action(Array)",
    "#4 /my site/wp-cron.php(188): do_action_ref_array('acme_pull_every...', Array)",
    "#5 {main}",
    "  thrown in /my site/acme/api.php on line 7",
]
TEXT = "\n".join(LINES)
POOL = "[01-Jan-2026 13:00:00] WARNING: [pool www] child 12 said into stderr: "
LOGS = {
    "php": f"[01-Jan-2026 12:00:00 UTC] {TEXT}\n[01-Jan-2026 12:00:01 UTC] PHP Notice: x",
    "zone": f"[01-Jan-2026 07:00:00 America/New_York] {TEXT}",
    "windows": f"[01-Jan-2026 12:00:00 UTC] {TEXT}".replace("\n", "\r\n"),
    "apache": "[Thu Jan 01 13:00:00.123456 2026] [php:error] [pid 7] [client ::1:5] "
    + TEXT.replace("\n", "\\n"),
    "nginx": f'2026/01/01 13:00:00 [error] 7#7: *1 FastCGI sent in stderr: "PHP message: {TEXT}"',
    "fpm": "\n".join(f'{POOL}"{line}"' for line in f"NOTICE: PHP message: {TEXT}".split("\n")),
}


@pytest.mark.parametrize("server", LOGS)
def test_a_crash(server):
    crash = log_entry(LOGS[server], "log", "Europe/Berlin")
    assert (crash.time, crash.message) == (NOON, "Uncaught Exception: No feed in C:x")
    assert place_in_job(crash)[:2] == ("/my site/acme/acme.php", 21)
    assert crash.hook_start == "acme_pull_every"
    assert "password1" not in repr(crash)


def test_a_page_that_fires_the_same_hook_is_not_cron():
    assert not may_be_of_cron(log_entry(LOGS["php"].replace("wp-cron", "index"), "log", ""))


@pytest.mark.parametrize(
    "words",
    [
        "Cron reschedule event error for hook: {}, Error code: {}, Error message: {}, Data: {}",
        "Fehler beim Verschieben für Hook: {}, Fehlercode: {}, Fehlermeldung: {}, Daten: {}",
    ],
)
def test_an_event_that_was_not_rescheduled(words):
    line = words.format(
        "acme/pull", "could_not_set", "No, sorry.", '{"schedule":"daily","args":[]}'
    )
    error = log_entry(f"[01-Jan-2026 12:00:00 UTC] {line}\n", "log", "")
    assert (error.hook, error.code, error.message) == ("acme/pull", "could_not_set", "No, sorry.")
    assert (error.schedule, error.has_args) == ("daily", False)


def test_a_torn_entry_is_read_or_left_out():
    chance = random.Random(14)
    for _ in range(2000):
        text = chance.choice(list(LOGS.values()))
        start, end = sorted(chance.sample(range(len(text)), 2))
        entry = log_entry(
            text[:start] + chance.choice(["", "\0", "\n", "9" * 30]) + text[end:], "", ""
        )
        assert entry is None or entry.frames[0].file
