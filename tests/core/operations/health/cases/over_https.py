"""The cases that also run over HTTPS, where the companion's record stands in for the error log.

CRONLOUPE_LAB_ALL_HTTPS=1 runs every case that way.
"""

import os
from dataclasses import replace

from tests.core.operations.health.cases.queue import IS_REAL

# One for each source of facts, and those that take another path over HTTPS.
CHOSEN = {
    "a_post_that_missed_its_schedule",
    "a_hold",
    "a_plugin_that_crashes_while_cron_loads",
    "a_job_that_runs_long_now",
    "a_deleted_plugin",
    "late_for_days",
    "a_wave_of_failures",
    "empty_lock_row",
    "a_column_that_every_refresh_reads_is_gone",
    "stranded_in_posts",
    "actions_deleted_with_sql",
    "a_wrong_length",
    "no_system_cron",
    "stale_locks",
    "one_action_is_queued_again_and_again",
    "an_interval_of_false",
    "an_unregistered_schedule",
    "a_loss_that_only_the_log_knows",
    "a_refusal_that_only_the_log_shows",
    "a_crashed_posts_table",
    "a_row_that_was_changed_behind_the_cache",
    "a_fresh_site",
    "a_run_in_progress",
}
_FAILING_JOB = {"finding": "failing-job", "says": ["acme_pull (Acme Sync) failed its last run"]}
_INFERRED = ("crashing-job", "unfinished-run", "failed-jobs")
DIFFERENCES = {
    # No later run clears the failure of a one-off, so it stands for a day.
    "a_one_off_that_has_left_the_row": {"outlasts_cure": True},
    "a_one_off_that_was_seen_to_leave": {"outlasts_cure": True},
    "a_one_off_that_is_put_back_at_the_front": _FAILING_JOB,
    "a_plugin_that_crashes_while_cron_loads": {"finding": "cron-crashes"},
    "a_loss_that_only_the_log_knows": {"finding": "scheduling-error"},
    "a_user_who_may_not_update": {"says": ["UPDATE command denied"]},
}
LEFT_OUT = {
    "a_switched_off_plugin_and_a_known_name",  # Quiet only where callbacks cannot be seen.
    "the_second_plugin_on_a_hook",  # These two are about the error log's traces.
    "a_plugin_that_the_job_calls",
    "a_log_named_by_user_ini",  # These start a web server of their own.
    "a_trace_that_is_cut_short_in_the_log_of_fpm",
    "a_trace_that_ends_below_the_job_in_the_log_of_fpm",
    "a_page_whose_trace_is_cut_short",
    "a_log_named_by_an_fpm_pool",
}
# They take an option of Action Scheduler's, which the companion does not write.
FIX_NEEDS_DATABASE = ("queue-tables", "actions-in-posts")


def rows_of(case):
    name = case.plant.__name__
    if name in LEFT_OUT or not (name in CHOSEN or os.environ.get("CRONLOUPE_LAB_ALL_HTTPS")):
        return []
    if case.finding == "queue-backlog" and not IS_REAL:  # The stand-in cannot run actions.
        return []
    recorded = _FAILING_JOB if case.finding in _INFERRED else {}
    return [(replace(case, **recorded | DIFFERENCES.get(name, {})), "https")]
