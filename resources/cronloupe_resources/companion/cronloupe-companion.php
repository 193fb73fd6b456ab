<?php
/**
 * Plugin Name: Cronloupe Companion
 * Description: Records each cron run for Cronloupe: when, how long, at what cost, and how it ended.
 * Version: 2.0.0
 * Requires at least: 5.7
 * Requires PHP: 7.4
 * Network: true
 * Update URI: false
 *
 * A page view loads this file alone. WordPress checks no PHP version for a must-use plugin, so its
 * syntax is that of PHP 7.0.
 */

if (!defined('ABSPATH') || PHP_VERSION_ID < 70400 || defined('CRONLOUPE_COMPANION')) {
    return;
}
define('CRONLOUPE_COMPANION', __FILE__);

(static function () {
    // The app fills this in with the size and digest of each part.
    $parts = [];
    $folder = __DIR__ . '/cronloupe-companion';

    /** The names of those parts that are missing or altered. */
    $damaged = static function (array $names) use ($parts, $folder): array {
        return array_values(array_filter($names, static function (string $name) use ($parts, $folder): bool {
            if (!is_file($file = "$folder/$name") || !is_readable($file)) {
                return true;
            }
            // A visitor pays only for a look at the size. An upload by FTP may have changed the line ends.
            $looks_whole = !wp_doing_cron() && filesize($file) === $parts[$name][0];
            return !$looks_whole && md5(str_replace("\r", '', (string) file_get_contents($file))) !== $parts[$name][1];
        }));
    };
    add_filter('cronloupe_damaged_files', static function () use ($damaged, $parts): array {
        return $damaged(array_keys($parts));
    });

    /** Loads some parts, but only if all are whole. A damaged copy says so in its option, and does nothing else. */
    $load = static function (string ...$names) use ($damaged, $parts, $folder): bool {
        static $faults = null;
        if ($faults === null && $faults = $damaged(array_keys($parts))) {
            $state = (array) json_decode((string) get_site_option('cronloupe_companion'), true) + ['version' => ''];
            $state = json_encode(array_merge($state, ['damaged' => $faults]));
            $is_news = update_site_option('cronloupe_companion', $state);
            // This file may itself be the old one, which OPcache has kept after an update.
            if ($is_news && function_exists('opcache_invalidate') && !ini_get('opcache.restrict_api')) {
                foreach (array_merge([__FILE__], glob("$folder/*.php") ?: []) as $file) {
                    opcache_invalidate($file, true);
                }
            }
        }
        foreach ($faults ? [] : $names as $name) {
            require_once "$folder/$name.php";
        }
        return !$faults;
    };
    // All are loaded at once, so that an update cannot mix two versions later in a long run.
    $load_recorder = static function () use ($load): bool {
        return class_exists('Cronloupe\Companion\Recorder', false) || $load(...[
            'site_code', 'problem', 'requests', 'quietly', 'Place', 'Patterns', 'Masking', 'Connection', 'Tables',
            'Record', 'Summaries', 'Retention', 'Notes', 'Trigger', 'Ending', 'Usage', 'Callbacks', 'Run', 'Start',
            'Queue', 'Headroom', 'AlertOptions', 'Outcomes', 'Wording', 'Delivery', 'Outbox', 'Alerts', 'Response',
            'Visit', 'Recorder',
        ]);
    };

    $listen = static function ($passed_on = null) use ($load_recorder) {
        $is_job_next = doing_action('action_scheduler_before_execute') || doing_action('cronloupe_job_is_next');
        if (($is_job_next || wp_doing_cron() || PHP_SAPI === 'cli') && $load_recorder()) {
            Cronloupe\Companion\Recorder::listen();
        }
        return $passed_on;
    };
    if (wp_doing_cron() || defined('WP_CLI')) {
        $listen();
    } else {
        // ALTERNATE_WP_CRON, scripts and the queue's own requests begin as any other request does.
        $signs = ['pre_reschedule_event', 'pre_unschedule_event', 'action_scheduler_before_execute'];
        foreach (array_merge($signs, ['cronloupe_job_is_next']) as $hook) {
            add_filter($hook, $listen, PHP_INT_MIN);
        }
    }

    // A page view pays one comparison for the site's own alerts. Cron checks them by itself.
    $script = basename($_SERVER['SCRIPT_NAME'] ?? '');
    $due = (string) (wp_load_alloptions()['cronloupe_next_check'] ?? PHP_INT_MAX);
    if (isset($_GET['cronloupe_check']) && in_array($script, ['wp-load.php', 'admin-ajax.php'], true)) {
        $load_recorder() && Cronloupe\Companion\Visit::answer_request();
    } elseif ((int) $due <= time() && PHP_SAPI !== 'cli' && !wp_doing_cron()) {
        // The site's request to itself went unanswered, so this page view may have to send.
        strpos($due, 'handed over') && $load('Response') && Cronloupe\Companion\Response::hold();
        // Registered during the shutdown, the check comes after all other shutdown functions.
        register_shutdown_function('register_shutdown_function', static function () use ($load_recorder, $due) {
            $load_recorder() && Cronloupe\Companion\quietly(static function () use ($due) {
                Cronloupe\Companion\Visit::after_page($due);
            });
        });
    }
    add_action('cronloupe_check', static function () use ($load_recorder) {
        $load_recorder() && Cronloupe\Companion\Visit::check();
    });

    // A copy that only records has no routes.
    $routes = static function () use ($load, $parts) {
        isset($parts['routes.php']) && $load('routes');
    };
    $is_for_us = strpos(rawurldecode($_SERVER['REQUEST_URI'] ?? ''), '/cronloupe/v1/') !== false;
    $is_for_us ? $routes() : add_action('rest_api_init', $routes);
    add_action('load-authorize-application.php', $routes);

    // Damage to another part must not let a staging copy send its mail, so this needs only its own two.
    $silence = static function () use ($damaged, $folder) {
        if (isset(wp_load_alloptions()['cronloupe_silence']) && !$damaged(['Silence.php', 'Place.php'])) {
            require_once "$folder/Silence.php";
        }
    };
    $silence();
    if (wp_doing_cron() || PHP_SAPI === 'cli') {
        add_action('switch_blog', $silence);
    }

    add_filter('cron_schedules', static function ($schedules) {
        // get_option would spend a query on finding that there are none.
        $own = maybe_unserialize(wp_load_alloptions()['cronloupe_schedules'] ?? null);
        foreach (is_array($schedules) && is_array($own) ? $own : [] as $name => $schedule) {
            if (is_array($schedule) && is_int($schedule['interval'] ?? null) && $schedule['interval'] > 0) {
                $schedules += [$name => $schedule + ['display' => $name]];
            }
        }
        return $schedules;
    }, PHP_INT_MAX);

    $name = plugin_basename(__FILE__);
    add_action("activate_$name", static function () use ($load_recorder) {
        $load_recorder() && Cronloupe\Companion\Notes::announce();
    });
    add_action("deactivate_$name", static function () {
        delete_site_option('cronloupe_companion');
    });
})();
