<?php
/**
 * Plugin Name: Lab probe
 *
 * Jobs for the tests. Any hook whose name starts with "probe_" is recorded as it begins.
 */

add_filter('cron_schedules', function ($schedules) {
    $schedules['every_second'] = ['interval' => 1, 'display' => 'Every second'];
    return $schedules;
});
add_filter('pre_wp_mail', '__return_true');

// Registering blocks takes a quarter of each load, and nothing about cron depends on them.
foreach (get_cfg_var('lab.skips_blocks') ? $GLOBALS['wp_filter']['init']->callbacks : [] as $priority => $entries) {
    foreach (preg_grep('~block~', array_keys($entries)) as $name) {
        remove_action('init', $name, $priority);
    }
}

add_action('all', function ($hook, ...$args) {
    if (strpos($hook, 'probe_') !== 0) {
        return;
    }
    // do_action_ref_array passes the arguments as one array.
    $args = count($args) === 1 && is_array($args[0]) ? $args[0] : $args;
    $line = json_encode([
        'hook' => $hook,
        'args' => $args,
        'serialized' => base64_encode(serialize($args)),
        'time' => microtime(true),
        'blog' => get_current_blog_id(),
        'doing_cron' => wp_doing_cron(),
        'sapi' => PHP_SAPI,
    ], JSON_PRESERVE_ZERO_FRACTION | JSON_INVALID_UTF8_SUBSTITUTE | JSON_PARTIAL_OUTPUT_ON_ERROR);
    file_put_contents(WP_CONTENT_DIR . '/fired.jsonl', "$line\n", FILE_APPEND | LOCK_EX);
});

function probe_nothing(...$args)
{
}

add_action('probe_ok', 'probe_nothing', 10, 99);
add_action('probe_odd', 'probe_nothing', 10, 99);
add_action('probe_sleep', function ($seconds = 1) {
    usleep((int) ($seconds * 1e6));
});
add_action('probe_wait', function () {
    $deadline = time() + 120;
    while (!file_exists(WP_CONTENT_DIR . '/gate') && time() < $deadline) {
        usleep(20000);
    }
});
add_action('probe_print', function ($text = 'Hello from the job') {
    echo $text;
});
add_action('probe_warn', function () {
    trigger_error('The probe warns', E_USER_WARNING);
});
add_action('probe_throw', function () {
    throw new RuntimeException('The probe throws');
});
add_action('probe_fatal', function () {
    ini_set('memory_limit', (string) (memory_get_usage(true) + (4 << 20)));
    for ($hoard = [];; $hoard[] = str_repeat('x', 1000));
});
add_action('probe_exit', function () {
    echo 'Leaving';
    exit(3);
});
