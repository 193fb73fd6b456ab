<?php

namespace Cronloupe\Companion\Routes;

use WP_Error;
use WP_REST_Request;
use WP_User;

/** Registers the routes, and decides who may use them. */
final class Gate
{
    private const MAX_BODY_BYTES = 8000000;
    private const MAX_UNPACKED_BYTES = 16000000;
    private const FILES = [
        'site_code', 'problem', 'requests', 'jobs', 'run', 'queued_action', 'spawn', 'inspect', 'verify', 'cache',
        'Refusal', 'Channel', 'Database', 'Rules', 'Seals', 'Serialized', 'Options', 'CronRow', 'Rows',
        'RowChanges', 'Upkeep', 'Commands',
    ];
    /** WordPress schedules these anew on every request, so a request that only looks can leave them. */
    private const CORE_HOOKS = [
        'wp_version_check', 'wp_update_plugins', 'wp_update_themes', 'wp_privacy_delete_old_export_files',
        'recovery_mode_clean_expired_keys', 'wp_site_health_scheduled_check', 'wp_https_detection',
        'wp_privacy_personal_data_cleanup_requests', 'update_network_counts',
    ];

    private static bool $is_prepared = false;
    private static ?WP_User $user = null;

    public static function open(): void
    {
        did_action('rest_api_init') ? self::register() : add_action('rest_api_init', [self::class, 'register']);
        $route = $_GET['rest_route'] ?? strtok((string) ($_SERVER['REQUEST_URI'] ?? ''), '?');
        if ($route === '/cronloupe/v1/present') {
            // The app asks before it has a password, where the REST API is closed to visitors.
            exit('cronloupe-present');
        }
        $is_ours = is_string($route) && preg_match('~/cronloupe/v1/(commands|run)\z~', $route, $found);
        if ($is_ours && defined('WP_USE_THEMES') && !did_action('init')) {
            self::prepare($found[1]);
        }
    }

    public static function register(): void
    {
        foreach (['commands', 'run'] as $name) {
            register_rest_route('cronloupe/v1', "/$name", [
                'methods' => 'POST',
                'permission_callback' => [self::class, 'admit'],
                'callback' => fn (WP_REST_Request $request) => self::serve($name, $request),
            ]);
        }
    }

    /** Only an application password counts: a plugin may log someone in for a request that looks like cron. */
    public static function admit()
    {
        $login = [$_SERVER['PHP_AUTH_USER'] ?? null, $_SERVER['PHP_AUTH_PW'] ?? null];
        if (!wp_is_application_passwords_available()) {
            return self::error('application_passwords_disabled', 401);
        }
        if (in_array(null, $login, true)) {
            return self::error('cronloupe_no_login', 401);
        }
        $user = self::$user ?? wp_authenticate_application_password(null, ...$login);
        if (!$user instanceof WP_User) {
            return self::error(is_wp_error($user) ? $user->get_error_code() : 'incorrect_password', 401);
        }
        wp_set_current_user($user->ID);
        if (!current_user_can('manage_options')) {
            return self::error('cronloupe_forbidden', 403);
        }
        // Scheduling a hook is as strong as calling it, and a network's hooks reach all its sites.
        $admits_site_admins = defined('CRONLOUPE_ALLOW_SITE_ADMINS') && CRONLOUPE_ALLOW_SITE_ADMINS === true;
        if (is_multisite() && !$admits_site_admins && !current_user_can('manage_network_options')) {
            return self::error('cronloupe_network_only', 403);
        }
        return self::$is_prepared ?: self::error('cronloupe_wrong_address', 400);
    }

    /** Plugins take DOING_CRON for a sign that cron works, so only a request that runs a job has it. */
    private static function prepare(string $route): void
    {
        self::$is_prepared = true;
        if ($route === 'run') {
            defined('DOING_CRON') || define('DOING_CRON', true);
        } else {
            // A plugin that calls spawn_cron() itself then finds nothing to start.
            add_filter('pre_get_ready_cron_jobs', fn (): array => [], PHP_INT_MAX);
            add_action('init', [self::class, 'log_in_early'], PHP_INT_MIN);
        }
        defined('DONOTCACHEPAGE') || define('DONOTCACHEPAGE', true);
        // W3 Total Cache would otherwise answer our queries from its copies.
        defined('DONOTCACHEDB') || define('DONOTCACHEDB', true);
        remove_action('init', 'wp_cron');
        add_action('parse_request', static function ($wp) use ($route): void {
            // Nothing else may be served in that state.
            if (($wp->query_vars['rest_route'] ?? '') !== "/cronloupe/v1/$route") {
                wp_die('No such route.', '', 404);
            }
        }, PHP_INT_MIN);
        add_filter('pre_schedule_event', static function ($answer, $event) {
            return in_array($event->hook, self::CORE_HOOKS, true) && !class_exists(Channel::class, false) ?: $answer;
        }, PHP_INT_MAX, 2);
        add_filter('pre_update_option_cron', [self::class, 'keep_row'], PHP_INT_MAX, 2);
        add_filter('option_cron', static function ($row) {
            // WordPress would take a row that has lost its version for an ancient one, and die converting it.
            return is_array($row) && $row && !isset($row['version']) ? false : $row;
        }, PHP_INT_MIN);
        add_action('application_password_did_authenticate', static function (WP_User $user): void {
            self::$user = $user;
        });
        // For servers that drop the Authorization header, or need it for a login of their own.
        $login = explode(':', (string) base64_decode($_SERVER['HTTP_X_CRONLOUPE_LOGIN'] ?? ''), 2);
        if (count($login) === 2) {
            [$_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW']] = $login;
        }
    }

    /**
     * A members-only plugin turns visitors away before the REST API has looked at the password.
     * The REST API still checks it anew, by which time plugins have added their own restrictions.
     */
    public static function log_in_early(): void
    {
        $is_api_request = fn (): bool => true;
        add_filter('application_password_is_api_request', $is_api_request);
        $is_admitted = self::admit() === true;
        remove_filter('application_password_is_api_request', $is_api_request);
        $log_out = static function (): void {
            self::$user = null;
            wp_set_current_user(0);
        };
        // The REST API takes the request over at priority 10.
        $is_admitted ? add_action('parse_request', $log_out, 9) : $log_out();
    }

    /** WordPress takes a row that it cannot read for an empty one, and would save that. */
    public static function keep_row($new, $old)
    {
        global $wpdb;
        // The app's last resort on a site that rewrites the row in every request. Nobody is logged in
        // yet, so it counts only while the app holds the cron lock.
        if (isset($_GET['still']) && preg_match('~731000[23]\z~', (string) get_transient('doing_cron'))) {
            return $old;
        }
        if (is_array($old) && isset($old['version'])) {
            return $new;
        }
        $stored = $wpdb->get_var("SELECT option_value FROM $wpdb->options WHERE option_name = 'cron'");
        return in_array($stored, [null, '', 'a:0:{}'], true) ? $new : $old;
    }

    private static function serve(string $name, WP_REST_Request $request): WP_Error
    {
        if (strlen($request->get_body()) > self::MAX_BODY_BYTES) {
            return self::error('cronloupe_too_large', 413);
        }
        // In base64, since firewalls turn down a body with serialized data in it.
        $data = (string) base64_decode(is_string($request['data']) ? $request['data'] : '');
        if ($request['is_packed']) {
            $data = function_exists('gzuncompress') ? @gzuncompress($data, self::MAX_UNPACKED_BYTES) : false;
        }
        if ($data === false) {
            return self::error('cronloupe_too_large', 413);
        }
        wp_raise_memory_limit('cron');
        $sent = json_decode($data, true, 16);
        $mark = $request['mark'];
        if (!is_array($sent) || !is_string($mark) || !preg_match('~^cronloupe-[0-9a-f]{24}:\z~', $mark)) {
            return self::error('cronloupe_malformed', 400);
        }
        array_walk_recursive($sent, static function (&$value): void {
            $value = is_string($value) ? rawurldecode($value) : $value;
        });
        foreach (self::FILES as $file) {
            require_once __DIR__ . "/$file.php";
        }
        Channel::open($mark, Rules::get('protocol'));
        if ($request['protocol'] === Rules::get('protocol')) {
            Channel::answer(Commands::$name($sent));
        }
        exit;
    }

    private static function error(string $code, int $status): WP_Error
    {
        return new WP_Error($code, 'Cronloupe Companion turned the request down.', ['status' => $status]);
    }
}
