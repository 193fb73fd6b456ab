<?php
// Fires the chosen events in turn, while the cron lock is the one that we were given.

function cronloupe_command(array $data): string
{
    wp_raise_memory_limit('cron');
    foreach ($data['events'] as $position => $wanted) {
        if ($position && microtime(true) > ($data['start_by'] ?? INF)) {
            break;
        }
        if ($data['lock'] !== null && cronloupe_cron_lock() !== $data['lock']) {
            return 'lock_lost';
        }
        $event = cronloupe_find_event($wanted);
        if (!is_array($event) || !is_array($event['args'] ?? null)) {
            Cronloupe_Bridge::send('skipped');
            continue;
        }
        $may_go_on = Cronloupe_Job::run(function (Cronloupe_Job $job) use ($wanted, $event, $data) {
            if ($wanted['advance']) {
                cronloupe_advance($job, $wanted['time'], $wanted['hook'], $event);
            }
            if (!has_action($wanted['hook'])) {
                Cronloupe_Bridge::send('no_callback');
            }
            $due = $wanted['advance'] && $wanted['time'] <= time() ? (int) $wanted['time'] : null;
            do_action('cronloupe_job_is_next', (string) $wanted['hook'], $event['args'], $due, $data['lock']);
            do_action_ref_array($wanted['hook'], $event['args']);
        });
        if (!$may_go_on) {
            break;
        }
    }
    return 'done';
}

function cronloupe_cron_lock()
{
    global $wpdb;
    if (Cronloupe_Bridge::uses_cache()) {
        return wp_cache_get('doing_cron', 'transient', true);
    }
    return $wpdb->get_var("SELECT option_value FROM $wpdb->options WHERE option_name = '_transient_doing_cron'");
}

/** Reads the row anew: saving the copy from before the last job would undo others' changes. */
function cronloupe_find_event(array $wanted)
{
    global $wpdb;
    $stored = $wpdb->get_var("SELECT option_value FROM $wpdb->options WHERE option_name = 'cron'");
    if ($stored !== (wp_load_alloptions()['cron'] ?? wp_cache_get('cron', 'options'))) {
        wp_cache_delete('alloptions', 'options');
        wp_cache_delete('cron', 'options');
    }
    return _get_cron_array()[$wanted['time']][$wanted['hook']][$wanted['sig']] ?? null;
}

function cronloupe_advance(Cronloupe_Job $job, $time, string $hook, array $event)
{
    $outcomes = [];
    $lands_on_itself = false;
    if (!empty($event['schedule'])) {
        // Run in the second that it was scheduled, an event is moved to where it already is.
        $watch = function ($moved) use ($time, &$lands_on_itself) {
            $lands_on_itself = $moved && $moved->timestamp == $time;
            return $moved;
        };
        add_filter('schedule_event', $watch, PHP_INT_MAX);
        $outcomes['reschedule'] = wp_reschedule_event($time, $event['schedule'], $hook, $event['args'], true);
        remove_filter('schedule_event', $watch, PHP_INT_MAX);
    }
    if ($lands_on_itself) {
        return;
    }
    $outcomes['unschedule'] = wp_unschedule_event($time, $hook, $event['args'], true);
    foreach (array_filter($outcomes, 'is_wp_error') as $step => $error) {
        $job->warn('Warning', "WordPress could not $step the event: " . $error->get_error_message());
        do_action("cron_{$step}_event_error", $error, $hook, $event);
    }
}
