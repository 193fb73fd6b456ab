<?php

namespace Cronloupe\Companion;

/** Who started this process. */
final class Trigger
{
    public static function name(): string
    {
        $agent = (string) ($_SERVER['HTTP_USER_AGENT'] ?? '');
        if (self::is_bridge() || stripos($agent, 'Cronloupe') === 0 || self::key() === 'cronloupe-test') {
            return 'cronloupe';
        }
        if (defined('CAVALCADE_JOB_ID')) {
            return 'cavalcade';
        }
        if (defined('WP_CLI') && WP_CLI) {
            return 'wp-cli';
        }
        if (self::is_cron_script()) {
            // WordPress's own request carries the lock that the visit took.
            return preg_match('~^\d+\.\d{10,}$~', self::key()) ? 'visit' : 'system-cron';
        }
        if (PHP_SAPI === 'cli') {
            return 'script';
        }
        return defined('ALTERNATE_WP_CRON') && ALTERNATE_WP_CRON ? 'alternate' : 'other';
    }

    /** Whether the process exists to run what is due, so that its start counts even if nothing is. */
    public static function is_cron_run(): bool
    {
        $words = defined('WP_CLI') ? preg_grep('~^-~', (array) ($_SERVER['argv'] ?? []), PREG_GREP_INVERT) : [];
        return !self::is_bridge()
            && (self::is_cron_script() || strpos(implode(' ', $words), 'cron event run') !== false);
    }

    /** The key that the request brought. wp-cron.php runs nothing unless it is the lock. */
    public static function key(): string
    {
        return is_string($_GET['doing_wp_cron'] ?? null) ? $_GET['doing_wp_cron'] : '';
    }

    public static function is_bridge(): bool
    {
        return class_exists('Cronloupe_Bridge', false);
    }

    private static function is_cron_script(): bool
    {
        // Only ALTERNATE_WP_CRON includes it after WordPress has loaded.
        $files = array_map('basename', get_included_files());
        return in_array('wp-cron.php', array_slice($files, 0, (int) array_search('wp-settings.php', $files)), true);
    }
}
