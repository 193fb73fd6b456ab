<?php
// Deletes all that the companion has stored, on every site of a network. The companion has a copy of this file.

/** Returns the database's complaint if the table could not be dropped. */
function cronloupe_forget(): string
{
    global $wpdb;
    $was_suppressing = $wpdb->suppress_errors();
    $failure = $wpdb->query("DROP TABLE IF EXISTS `{$wpdb->base_prefix}cronloupe_runs`") === false;
    $complaint = $failure ? $wpdb->last_error : '';
    if ($wpdb instanceof WP_SQLite_DB) {
        // The SQLite plugin's notes on a table outlive the table.
        $wpdb->query("DELETE FROM _mysql_data_types_cache WHERE `table` = '{$wpdb->base_prefix}cronloupe_runs'");
    }
    foreach (is_multisite() ? $wpdb->get_col("SELECT blog_id FROM $wpdb->blogs") : [0] as $blog) {
        $blog && switch_to_blog((int) $blog);
        array_map('delete_option', ['cronloupe_noted', 'cronloupe_code', 'cronloupe_schedules', 'cronloupe_silence']);
        $blog && restore_current_blog();
    }
    foreach (is_multisite() ? $wpdb->get_col("SELECT id FROM $wpdb->site") : [0] as $network) {
        delete_network_option((int) $network, 'cronloupe_companion');
    }
    $wpdb->suppress_errors($was_suppressing);
    return $complaint;
}
