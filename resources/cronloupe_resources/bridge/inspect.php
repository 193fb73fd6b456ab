<?php
// Describes the site's code, for the hooks that are given.

Cronloupe_Bridge::filter('enable_wp_debug_mode_checks', function ($passed_on) {
    cronloupe_resets();
    return $passed_on;
});

function cronloupe_command(array $hooks): array
{
    require_once ABSPATH . 'wp-admin/includes/plugin.php';
    $plugins = [];
    foreach (get_plugins() + get_mu_plugins() as $file => $header) {
        $plugins[] = [basename(strtok($file, '/'), '.php'), (string) $header['Name']];
    }
    return cronloupe_site_code($hooks) + [
        'plugins' => $plugins,
        'resets' => cronloupe_resets(),
        'companion_damage' => implode(', ', (array) apply_filters('cronloupe_damaged_files', [])),
        // Only one that the site's code has set. The command line's own may not be the web server's.
        'error_log' => ini_get('error_log') === (string) get_cfg_var('error_log') ? '' : (string) ini_get('error_log'),
        'row_refusal' => cronloupe_scheduler() === 'wp-cron' ? cronloupe_row_refusal() : '',
    ];
}

/** Why an update of the cron row would fail. EXPLAIN needs the same rights, and changes nothing. */
function cronloupe_row_refusal(): string
{
    global $wpdb;
    $wpdb->suppress_errors();
    $wpdb->query("EXPLAIN UPDATE $wpdb->options SET option_value = '' WHERE 0");
    if ($wpdb->dbh instanceof mysqli && in_array(mysqli_errno($wpdb->dbh), [1036, 1142, 1143, 1290, 1836], true)) {
        return $wpdb->last_error;
    }
    remove_filter('pre_update_option_cron', ['Cronloupe_Bridge', 'keep_unreadable_row'], PHP_INT_MAX);
    $old = get_option('cron');
    if (!is_array($old)) {
        return '';
    }
    $event = ['schedule' => false, 'args' => []];
    $new = [PHP_INT_MAX => ['wp_version_check' => [md5(serialize([])) => $event]]] + $old;
    try {
        $new = apply_filters('pre_update_option_cron', $new, $old, 'cron');
        $is_blocked = apply_filters('pre_update_option', $new, 'cron', $old) === $old;
    } catch (Throwable $unknown) {
        return '';
    }
    // A plugin that keeps the events elsewhere also answers for the row when it is read.
    return $is_blocked && !has_filter('pre_option_cron') ? 'a pre_update_option filter undoes every change' : '';
}
