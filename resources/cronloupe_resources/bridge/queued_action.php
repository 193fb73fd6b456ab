<?php
// Has Action Scheduler run pending actions in turn, each under a claim so that no queue runner takes it too.

/** Starts none after $data['seconds'], so that the caller can stop between two actions. */
function cronloupe_command(array $data): string
{
    wp_raise_memory_limit('cron');
    $deadline = microtime(true) + $data['seconds'];
    foreach ($data['ids'] as $id) {
        if (!cronloupe_run_action((int) $id) || microtime(true) > $deadline) {
            break;
        }
    }
    return 'done';
}

/** Its id, or 0. A table that has lost AUTO_INCREMENT gives out no id, so there it takes the next free one. */
function cronloupe_add_claim(string $now): int
{
    global $wpdb;
    $claims = $wpdb->actionscheduler_claims;
    $row = ['date_created_gmt' => $now];
    if ($wpdb->insert($claims, $row)) {
        if ($wpdb->insert_id) {
            return (int) $wpdb->insert_id;
        }
        $wpdb->delete($claims, ['claim_id' => 0] + $row);
    }
    $id = 1 + (int) $wpdb->get_var(
        "SELECT GREATEST(COALESCE(MAX(claim_id), 0), (SELECT MAX(claim_id) FROM $wpdb->actionscheduler_actions))"
        . " FROM $claims"
    );
    return $wpdb->insert($claims, ['claim_id' => $id] + $row) ? $id : 0;
}

function cronloupe_run_action(int $id): bool
{
    return Cronloupe_Job::run(function (Cronloupe_Job $job) use ($id) {
        global $wpdb;
        if (!class_exists('ActionScheduler') || empty($wpdb->actionscheduler_claims)) {
            $job->warn('Not run', 'Action Scheduler is not active on this site; only its tables are left.');
            return;
        }
        $now = gmdate('Y-m-d H:i:s');
        $claim = new ActionScheduler_ActionClaim(cronloupe_add_claim($now), [$id]);
        if (!$claim->get_id()) {
            $job->warn('Not run', "Action Scheduler's table of claims takes no new row: $wpdb->last_error");
            return;
        }
        $store = ActionScheduler::store();
        $release = function () use ($store, $claim, $id, $wpdb) {
            $store->release_claim($claim);
            // Newer versions free only pending actions, and one that called exit is still "in progress".
            $ours = ['action_id' => $id, 'claim_id' => $claim->get_id()];
            $wpdb->update($wpdb->actionscheduler_actions, ['claim_id' => 0], $ours);
        };
        $claimed = $wpdb->update(
            $wpdb->actionscheduler_actions,
            ['claim_id' => $claim->get_id(), 'last_attempt_gmt' => $now],
            ['action_id' => $id, 'status' => 'pending', 'claim_id' => 0]
        );
        if (!$claimed) {
            $release();
            $job->warn('Taken', 'A queue runner has claimed it. If it stays pending, look under Locks.');
            return;
        }
        // The monitor marks the action as failed after a fatal error, but not after an exit.
        $monitor = new ActionScheduler_FatalErrorMonitor($store);
        $monitor->attach($claim);
        add_action('shutdown', $release, 20);
        // Action Scheduler catches what an action throws, and wraps an Error in an Exception.
        $trace = function ($id, $thrown = null) use ($job) {
            $thrown instanceof Throwable && $job->trace($thrown->getPrevious() ?? $thrown);
        };
        add_action('action_scheduler_failed_execution', $trace, 10, 2);
        ActionScheduler::runner()->process_action($id, 'Cronloupe');
        remove_action('action_scheduler_failed_execution', $trace);
        $monitor->detach();
        remove_action('shutdown', $release, 20);
        $release();
    });
}
