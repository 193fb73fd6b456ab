<?php
// A load that leaves the site as it was: no write to its database or its cache, no mail, no request.

final class Cronloupe_Look
{
    /** Group and key of each transient that was asked for. */
    private static $wanted = [];

    public static function prepare()
    {
        Cronloupe_Bridge::filter('query', [__CLASS__, 'drop_write']);
        Cronloupe_Bridge::filter('enable_wp_debug_mode_checks', [__CLASS__, 'replace_cache']);
        // What a plugin does once, it would do at every look: its note of that is never saved.
        Cronloupe_Bridge::filter('pre_wp_mail', '__return_false');
        Cronloupe_Bridge::filter('pre_http_request', [__CLASS__, 'refuse_request']);
    }

    public static function drop_write($query): string
    {
        $read = '~^(?:[\s(]|/\*.*?\*/|(?:#|-- )[^\n]*+)*+'
            . '(?:SELECT|SHOW|DESC|DESCRIBE|EXPLAIN|SET(?!\s+(?:GLOBAL|STATEMENT)\b)'
            . '|WITH(?!.*\b(?:UPDATE|DELETE)\b))\b~is';
        return preg_match($read, (string) $query) ? $query : '';
    }

    public static function refuse_request(): WP_Error
    {
        return new WP_Error('http_request_not_executed', 'Cronloupe is only looking.');
    }

    /** A drop-in cannot be told to stop writing, so WordPress's own cache, in memory, takes its place. */
    public static function replace_cache($passed_on)
    {
        // Some page caches load the object cache themselves.
        add_filter('enable_loading_advanced_cache_dropin', function (): bool {
            return false;
        }, PHP_INT_MAX);
        if (function_exists('wp_cache_init') || !file_exists(WP_CONTENT_DIR . '/object-cache.php')) {
            return $passed_on;
        }
        require_once ABSPATH . WPINC . '/cache.php';
        if (Cronloupe_Bridge::$request['transients'] === false) {
            // The drop-in keeps nothing here, so the database has the best values that there are.
            add_filter('enable_loading_object_cache_dropin', function (): bool {
                return false;
            }, PHP_INT_MAX);
        } else {
            add_filter('all', [__CLASS__, 'supply_transient']);
        }
        return $passed_on;
    }

    /** Just before a transient is first read, puts the real cache's value where WordPress looks. */
    public static function supply_transient($hook)
    {
        if (!preg_match('~^pre_(site_)?transient_(.+)~s', (string) $hook, $match) || isset(self::$wanted[$hook])) {
            return;
        }
        list($group, $key) = self::$wanted[$hook] = [$match[1] ? 'site-transient' : 'transient', $match[2]];
        $value = Cronloupe_Bridge::$request['transients']["$group:$key"] ?? null;
        if ($value !== null) {
            wp_cache_add($key, maybe_unserialize($value), $group);
        }
    }

    /** Ends a load that went without the transients it wanted, to be repeated with them. */
    public static function ask_for_transients()
    {
        if (self::$wanted && Cronloupe_Bridge::$request['transients'] === null) {
            Cronloupe_Bridge::refuse('needs_transients', array_values(self::$wanted));
        }
    }
}
