<?php
/**
 * Plugin Name: Cronloupe Companion
 * Description: Records each cron run for Cronloupe: when, how long, at what cost, and how it ended.
 * Version: 1.0.0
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
    $load = static function (): bool {
        $file = __DIR__ . '/cronloupe-companion/load.php';
        return class_exists('Cronloupe\Companion\Recorder', false) || (is_readable($file) && require $file);
    };
    $listen = static function ($passed_on = null) use ($load) {
        if ((wp_doing_cron() || PHP_SAPI === 'cli') && $load()) {
            Cronloupe\Companion\Recorder::listen();
        }
        return $passed_on;
    };

    // A copy that only records has no such file.
    $routes = static function () {
        is_readable($file = __DIR__ . '/cronloupe-companion/routes.php') && require_once $file;
    };
    $is_for_us = strpos(rawurldecode($_SERVER['REQUEST_URI'] ?? ''), '/cronloupe/v1/') !== false;
    $is_for_us ? $routes() : add_action('rest_api_init', $routes);
    add_action('load-authorize-application.php', $routes);

    if (wp_doing_cron() || defined('WP_CLI')) {
        $listen();
    } else {
        // ALTERNATE_WP_CRON and scripts begin as any other request does.
        add_filter('pre_reschedule_event', $listen, PHP_INT_MIN);
        add_filter('pre_unschedule_event', $listen, PHP_INT_MIN);
    }

    $silence = static function () {
        $file = __DIR__ . '/cronloupe-companion/Silence.php';
        isset(wp_load_alloptions()['cronloupe_silence']) && is_readable($file) && require_once $file;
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
    add_action("activate_$name", static function () use ($load) {
        $load() && Cronloupe\Companion\Notes::announce(new Cronloupe\Companion\Table());
    });
    add_action("deactivate_$name", static function () {
        delete_site_option('cronloupe_companion');
    });
})();
