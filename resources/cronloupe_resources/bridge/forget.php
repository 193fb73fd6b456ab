<?php
// Deletes all that the companion has stored, on every site of a network. The companion has a copy of this file.

/** Returns the database's complaint if a table could not be dropped. */
function cronloupe_forget(): string
{
    global $wpdb;
    $was_suppressing = $wpdb->suppress_errors();
    $complaint = '';
    foreach (["{$wpdb->base_prefix}cronloupe_runs", "{$wpdb->base_prefix}cronloupe_days"] as $table) {
        $complaint = $wpdb->query("DROP TABLE IF EXISTS `$table`") === false ? $wpdb->last_error : $complaint;
        if ($wpdb instanceof WP_SQLite_DB) {
            // The SQLite plugin's notes on a table outlive the table.
            $wpdb->query("DELETE FROM _mysql_data_types_cache WHERE `table` = '$table'");
        }
    }
    $options = [
        'noted', 'code', 'schedules', 'silence', 'silence_seen', 'expectations', 'alerts', 'alert_state',
        'next_check', 'snoozes', 'changes',
    ];
    foreach (is_multisite() ? $wpdb->get_col("SELECT blog_id FROM $wpdb->blogs") : [0] as $blog) {
        $blog && switch_to_blog((int) $blog);
        foreach ($options as $option) {
            delete_option("cronloupe_$option");
        }
        $blog && restore_current_blog();
    }
    foreach (is_multisite() ? $wpdb->get_col("SELECT id FROM $wpdb->site") : [0] as $network) {
        delete_network_option((int) $network, 'cronloupe_companion');
    }
    $wpdb->suppress_errors($was_suppressing);
    return $complaint;
}
