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

function cronloupe_run_action(int $id): bool
{
    return Cronloupe_Job::run(function (Cronloupe_Job $job) use ($id) {
        global $wpdb;
        if (!class_exists('ActionScheduler') || empty($wpdb->actionscheduler_claims)) {
            $job->warn('Not run', 'Action Scheduler is not active on this site; only its tables are left.');
            return;
        }
        $now = gmdate('Y-m-d H:i:s');
        $wpdb->insert($wpdb->actionscheduler_claims, ['date_created_gmt' => $now]);
        $claim = new ActionScheduler_ActionClaim((int) $wpdb->insert_id, [$id]);
        $store = ActionScheduler::store();
        $release = function () use ($store, $claim) {
            $store->release_claim($claim);
        };
        $claimed = $claim->get_id() && $wpdb->update(
            $wpdb->actionscheduler_actions,
            ['claim_id' => $claim->get_id(), 'last_attempt_gmt' => $now],
            ['action_id' => $id, 'status' => 'pending', 'claim_id' => 0]
        );
        if (!$claimed) {
            if ($claim->get_id()) {
                $release();
            }
            $job->warn('Taken', 'A queue runner has claimed it. If it stays pending, look under Locks.');
            return;
        }
        // The monitor marks the action as failed after a fatal error, but not after an exit.
        $monitor = new ActionScheduler_FatalErrorMonitor($store);
        $monitor->attach($claim);
        add_action('shutdown', $release, 20);
        ActionScheduler::runner()->process_action($id, 'Cronloupe');
        $monitor->detach();
        remove_action('shutdown', $release, 20);
        $release();
    });
}
