<?php
// What only the site's PHP knows: callbacks, schedules and constants. The companion has a copy of this file.

function cronloupe_site_code(array $hooks): array
{
    global $wp_filter, $wp_version, $wpdb;
    $callbacks = [];
    foreach ($hooks as $hook) {
        foreach (isset($wp_filter[$hook]) ? $wp_filter[$hook]->callbacks : [] as $priority => $entries) {
            foreach ($entries as $entry) {
                $callbacks[] = ['hook' => $hook, 'priority' => (int) $priority]
                    + cronloupe_describe($entry['function']);
            }
        }
    }
    $schedules = $invalid = [];
    foreach (wp_get_schedules() as $name => $schedule) {
        $interval = is_array($schedule) ? $schedule['interval'] ?? null : null;
        if ($interval !== true && !(is_numeric($interval) && $interval >= 1)) {
            $text = is_array($interval) || is_object($interval) ? gettype($interval) : var_export($interval, true);
            $invalid[] = [(string) $name, $interval === null ? 'null' : $text];
        }
        if (is_array($schedule) && is_numeric($schedule['interval'] ?? null)) {
            $display = is_scalar($schedule['display'] ?? null) ? $schedule['display'] : $name;
            $schedules[] = [(string) $name, (string) $display, (int) $schedule['interval']];
        }
    }
    return [
        'callbacks' => $callbacks,
        'hooked' => array_map('strval', array_values(array_filter(array_keys($wp_filter), 'has_action'))),
        'schedules' => $schedules,
        'invalid_intervals' => $invalid,
        'cron_disabled' => defined('DISABLE_WP_CRON') && DISABLE_WP_CRON,
        'alternate_cron' => defined('ALTERNATE_WP_CRON') && ALTERNATE_WP_CRON,
        'lock_timeout' => (float) WP_CRON_LOCK_TIMEOUT,
        'wordpress_version' => (string) $wp_version,
        'charset' => $wpdb->dbh instanceof mysqli ? (string) $wpdb->get_var('SELECT @@character_set_client') : '',
        'float_digits' => (int) ini_get('serialize_precision'),
        'php_version' => PHP_VERSION,
        'scheduler' => cronloupe_scheduler(),
    ] + cronloupe_queue_limits();
}

/**
 * The events that code has cleared and added again while WordPress loaded, each with its old and its
 * new time; and those that a filter has kept from being added, whose old time is 0. The first call
 * starts to listen, so it must come before the plugins have had their turn.
 */
function cronloupe_resets(): array
{
    static $cleared = null, $resets = [];
    if ($cleared === null) {
        $cleared = [];
        add_filter('pre_unschedule_event', function ($passed_on, $time = 0, $hook = '') use (&$cleared) {
            if (is_string($hook) && is_numeric($time) && (!did_action('wp_loaded') || doing_action('wp_loaded'))) {
                $cleared[$hook] = (int) $time;
            }
            return $passed_on;
        }, PHP_INT_MIN, 3);
        add_filter('pre_schedule_event', function ($passed_on, $event = null) use (&$cleared, &$resets) {
            $hook = $event->hook ?? null;
            $is_loading = !did_action('wp_loaded') || doing_action('wp_loaded');
            $is_news = $is_loading && is_string($hook) && (isset($cleared[$hook]) || $passed_on !== null);
            if ($is_news && count($resets) < 10) {
                list($old, $new) = [$cleared[$hook] ?? 0, (int) $event->timestamp];
                $resets[] = ['hook' => $hook, 'old' => $old, 'new' => $new, 'ahead' => $new - time()];
            }
            return $passed_on;
        }, PHP_INT_MAX, 2);
    }
    return $resets;
}

/** Action Scheduler's runner keeps these to itself, so its filters are asked as it asks them. */
function cronloupe_queue_limits(): array
{
    if (!class_exists('ActionScheduler', false)) {
        return [];
    }
    $whole = function ($value): int {
        // Past a year, a timeout is a way of saying "never".
        return is_numeric($value) && $value > 0 && $value <= YEAR_IN_SECONDS ? (int) $value : 0;
    };
    try {
        $run = apply_filters('action_scheduler_maximum_execution_time', 30);
        $timeout = 10 * absint(apply_filters('action_scheduler_queue_runner_time_limit', $run));
        return [
            'queue_claim_timeout' => $whole(apply_filters('action_scheduler_timeout_period', $timeout)),
            'queue_action_timeout' => $whole(apply_filters('action_scheduler_failure_period', $timeout)),
            'queue_batches' => $whole(apply_filters('action_scheduler_queue_runner_concurrent_batches', 1)),
            'queue_major_version' => class_exists('ActionScheduler_Versions', false)
                ? (int) ActionScheduler_Versions::instance()->latest_version()
                : 0,
        ];
    } catch (Throwable $unknown) {
        return [];
    }
}

/** Both replacements answer for the cron row before it is read. */
function cronloupe_scheduler(): string
{
    if (!has_filter('pre_option_cron')) {
        return 'wp-cron';
    }
    if (function_exists('HM\Cavalcade\Plugin\bootstrap')) {
        return 'cavalcade';
    }
    return class_exists('Automattic\WP\Cron_Control\Main', false) ? 'cron-control' : 'wp-cron';
}

function cronloupe_describe($callback): array
{
    if (is_string($callback) && strpos($callback, '::')) {
        $callback = explode('::', $callback, 2);
    } elseif (is_object($callback) && !$callback instanceof Closure) {
        $callback = [$callback, '__invoke'];
    }
    $found = ['name' => 'Unknown', 'file' => '', 'line' => 0, 'owner' => '', 'exists' => false];
    try {
        if (is_array($callback)) {
            $is_object = is_object($callback[0]);
            // An anonymous class has its file's name after a NUL.
            $class = explode("\0", $is_object ? get_class($callback[0]) : $callback[0])[0];
            $found['name'] = $class . ($is_object ? '->' : '::') . $callback[1] . '()';
        } else {
            $found['name'] = is_string($callback) ? "$callback()" : 'Closure';
        }
        $found['exists'] = is_callable($callback);
        if (!is_array($callback)) {
            $code = new ReflectionFunction($callback);
        } elseif (method_exists($callback[0], $callback[1])) {
            $code = new ReflectionMethod($callback[0], $callback[1]);
        } else {
            $code = new ReflectionClass($callback[0]);
        }
    } catch (Throwable $unknown) {
        return $found;
    }
    if (!$code->getFileName()) {
        return ['owner' => 'PHP'] + $found;
    }
    $file = wp_normalize_path($code->getFileName());
    return [
        'file' => cronloupe_below($file, ABSPATH) ?? $file,
        'line' => $code->getStartLine(),
        'changed' => is_file($file) ? (int) filemtime($file) : 0,
        'owner' => cronloupe_owner($file),
    ] + $found;
}

function cronloupe_below(string $file, string $folder)
{
    $folder = rtrim(wp_normalize_path(realpath($folder) ?: $folder), '/') . '/';
    return strpos($file, $folder) === 0 ? substr($file, strlen($folder)) : null;
}

/** The name of the plugin or theme that a file belongs to. */
function cronloupe_owner(string $file): string
{
    $plugins = array_merge(
        wp_get_active_and_valid_plugins(),
        is_multisite() ? wp_get_active_network_plugins() : [],
        wp_get_mu_plugins()
    );
    foreach ($plugins as $main) {
        $is_one_file = in_array(dirname($main), [WP_PLUGIN_DIR, WPMU_PLUGIN_DIR], true);
        if ($is_one_file ? $file === wp_normalize_path(realpath($main)) : cronloupe_below($file, dirname($main))) {
            return get_file_data($main, ['name' => 'Plugin Name'])['name']
                ?: basename($is_one_file ? $main : dirname($main), '.php');
        }
    }
    foreach ([get_stylesheet_directory(), get_template_directory()] as $theme) {
        if (cronloupe_below($file, $theme)) {
            return (wp_get_theme(basename($theme))->get('Name') ?: basename($theme)) . ' (theme)';
        }
    }
    if (cronloupe_below($file, ABSPATH . WPINC) || cronloupe_below($file, ABSPATH . 'wp-admin')) {
        return 'WordPress';
    }
    $rest = cronloupe_below($file, WP_PLUGIN_DIR) ?? cronloupe_below($file, WPMU_PLUGIN_DIR);
    return $rest ? strtok($rest, '/') : '';
}
