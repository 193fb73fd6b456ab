<?php
/*
 * The start of every bridge script. One command's file and load.php follow it.
 *
 * Replies are lines on standard output that start with a random mark, so whatever else appears
 * there is the site's own output. The syntax is that of PHP 7.0.
 */

final class Cronloupe_Bridge
{
    public static $request;
    /** Called with the cause when PHP ends before the command has answered. */
    public static $on_death;
    private static $channel;
    private static $last_words;
    private static $answered = false;

    public static function start(string $encoded)
    {
        self::$request = unserialize(base64_decode($encoded), ['allowed_classes' => false]);
        // Before PHP 8.3 a piped script has no such constants, and jobs that see the CLI use them.
        defined('STDOUT') || define('STDOUT', fopen('php://stdout', 'w'));
        defined('STDERR') || define('STDERR', fopen('php://stderr', 'w'));
        self::$channel = fopen('php://stdout', 'w');
        ignore_user_abort(true);
        if (function_exists('cli_set_process_title')) {
            @cli_set_process_title(self::$request['mark']);
        }
        register_shutdown_function([__CLASS__, 'shut_down']);
        self::send('hello', ['pid' => function_exists('getmypid') ? getmypid() : 0]);
    }

    /** False when nobody is listening any more. */
    public static function send(string $type, array $fields = []): bool
    {
        $body = base64_encode(serialize(['type' => $type] + $fields));
        $line = self::$request['mark'] . $body . "\n";
        return @fwrite(self::$channel, $line) === strlen($line);
    }

    public static function answer($value)
    {
        self::$answered = true;
        self::send('answer', ['value' => $value]);
    }

    public static function refuse(string $reason, $detail = '')
    {
        self::$answered = true;
        self::send('refusal', ['reason' => $reason, 'detail' => $detail]);
        exit(1);
    }

    public static function flush()
    {
        while (ob_get_level() && @ob_end_flush()) {
            continue;
        }
    }

    /** Adds a filter before WordPress is there to take it. */
    public static function filter(string $hook, $callback, int $arguments = 1)
    {
        $GLOBALS['wp_filter'][$hook][PHP_INT_MAX][] = ['function' => $callback, 'accepted_args' => $arguments];
    }

    public static function wp_die($message)
    {
        $text = $message instanceof WP_Error ? $message->get_error_message() : $message;
        self::$last_words = is_scalar($text) ? trim(html_entity_decode(strip_tags((string) $text))) : '';
        exit(1);
    }

    public static function shut_down()
    {
        if (self::$answered) {
            return;
        }
        $error = error_get_last();
        @ini_set('memory_limit', '-1');
        if ($error && cronloupe_is_fatal($error['type'])) {
            $cause = cronloupe_problem('Fatal error', $error['message'], $error['file'], $error['line']);
        } else {
            $cause = self::$last_words === null ? null : cronloupe_problem('wp_die', self::$last_words);
        }
        self::flush();
        self::$on_death ? call_user_func(self::$on_death, $cause) : self::send('death', ['cause' => $cause]);
    }

    /** Makes this process look like a request for wp-cron.php, and returns the file to load. */
    public static function prepare(): string
    {
        $request = self::$request;
        $folder = @realpath($request['path']);
        if (!$folder || !is_readable("$folder/wp-load.php")) {
            self::refuse('no_wordpress');
        }
        chdir($folder);
        $url = (parse_url($request['url']) ?: []) + ['scheme' => 'http', 'host' => 'localhost', 'path' => ''];
        $secure = $url['scheme'] === 'https';
        $page = defined('WP_ADMIN') ? '/wp-admin/admin-post.php' : '/wp-cron.php';
        $script = rtrim($url['path'], '/') . $page;
        $_SERVER = [
            'HTTP_HOST' => $url['host'] . (isset($url['port']) ? ':' . $url['port'] : ''),
            'SERVER_NAME' => $url['host'],
            'SERVER_PORT' => (string) ($url['port'] ?? ($secure ? 443 : 80)),
            'SERVER_PROTOCOL' => 'HTTP/1.1',
            // As in WordPress's own request. No page cache answers a POST.
            'REQUEST_METHOD' => 'POST',
            'REQUEST_URI' => $script,
            'SCRIPT_NAME' => $script,
            'PHP_SELF' => $script,
            'SCRIPT_FILENAME' => $folder . $page,
            'DOCUMENT_ROOT' => $folder,
            'REMOTE_ADDR' => '127.0.0.1',
            'HTTP_USER_AGENT' => 'Cronloupe',
        ] + ($secure ? ['HTTPS' => 'on'] : []) + $_SERVER;

        // This is also what keeps WordPress from spawning a cron run of its own, which a look cannot do anyway.
        defined('WP_ADMIN') || define('DOING_CRON', true);
        // Its handler would mail the administrator and print a web page. Later on, the same
        // question decides whether recovery mode adds its own cron callback.
        self::filter('wp_fatal_error_handler_enabled', function ($enabled) {
            return $enabled && did_action('muplugins_loaded');
        });
        self::filter('wp_die_handler', function () {
            return [__CLASS__, 'wp_die'];
        });
        self::filter('pre_update_option_cron', [__CLASS__, 'keep_unreadable_row'], 2);
        self::filter('muplugins_loaded', [__CLASS__, 'check_site']);
        self::filter('enable_wp_debug_mode_checks', [__CLASS__, 'name_sqlite_database']);
        if ($request['url_is_a_guess']) {
            self::filter('enable_wp_debug_mode_checks', [__CLASS__, 'check_address']);
        }
        if ($request['load'] === 'cache') {
            define('SHORTINIT', true);
            self::filter('enable_maintenance_mode', function (): bool {
                return false;
            });
        }
        if ($request['load'] === 'read-only') {
            Cronloupe_Look::prepare();
        }
        return "$folder/wp-load.php";
    }

    /** WordPress Studio supplies this name at run time, and its copy of the SQLite plugin needs one. */
    public static function name_sqlite_database($passed_on)
    {
        $has_own_default = is_dir(WP_CONTENT_DIR . '/plugins/sqlite-database-integration');
        if (!defined('DB_NAME') && !$has_own_default && is_file(WP_CONTENT_DIR . '/db.php')) {
            define('DB_NAME', 'wordpress');
        }
        return $passed_on;
    }

    /** W3 Total Cache leaves its drop-in behind when its object cache is switched off. */
    public static function uses_cache(): bool
    {
        return wp_using_ext_object_cache() && (!function_exists('w3tc_use_ocdropin') || w3tc_use_ocdropin());
    }

    /** Any db.php may, except Query Monitor's. Null where WordPress is not loaded. */
    public static function may_cache_queries()
    {
        if (!defined('WP_CONTENT_DIR')) {
            return null;
        }
        $file = WP_CONTENT_DIR . '/db.php';
        return is_file($file) && !preg_match('~Plugin Name:\s*Query Monitor~', (string) @file_get_contents($file));
    }

    /** WordPress takes a row that it cannot read for an empty one, and would save that. */
    public static function keep_unreadable_row($new, $old)
    {
        global $wpdb;
        if (is_array($old) && isset($old['version'])) {
            return $new;
        }
        $stored = $wpdb->get_var("SELECT option_value FROM $wpdb->options WHERE option_name = 'cron'");
        return in_array($stored, [null, '', 'a:0:{}'], true) ? $new : $old;
    }

    /** WP_SITEURL and WP_HOME, once wp-config.php has been read. */
    public static function configured_addresses(): array
    {
        return array_map(function (string $name): string {
            return defined($name) && is_string(constant($name)) ? trim(constant($name)) : '';
        }, ['WP_SITEURL', 'WP_HOME']);
    }

    public static function check_address($passed_on)
    {
        if (array_diff(self::configured_addresses(), ['', self::$request['url']])) {
            self::refuse('other_address', self::configured_addresses());
        }
        return $passed_on;
    }

    /** A folder of staging beside the database of production must not pass for one site. */
    public static function check_site()
    {
        global $wpdb;
        $database = self::$request['database'];
        $table = self::$request['options_table'];
        $actual = defined('DB_NAME') ? DB_NAME : '';
        if (($table && strcasecmp($table, $wpdb->options)) || ($database && strcasecmp($database, $actual))) {
            self::refuse('other_site', "$actual.$wpdb->options");
        }
    }
}
