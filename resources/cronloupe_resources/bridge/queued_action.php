<?php
// Has Action Scheduler run one pending action, under a claim so that no queue runner takes it too.

function cronloupe_command(array $data): string
{
    Cronloupe_Job::run(function (Cronloupe_Job $job) use ($data) {
        global $wpdb;
        if (!class_exists('ActionScheduler') || empty($wpdb->actionscheduler_claims)) {
            $job->warn('Not run', 'Action Scheduler is not active on this site; only its tables are left.');
            return;
        }
        $id = (int) $data['id'];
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
            $job->warn('Not run', 'A queue runner came first.');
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
    return 'done';
}
