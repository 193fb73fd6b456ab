<?php

namespace Cronloupe\Companion;

/**
 * What only PHP knows, kept where a database connection can read it. No option is autoloaded.
 *
 * cronloupe_companion  the version and kind of the plugin, for the whole network
 * cronloupe_noted      when the code was last described, and under which active plugins
 * cronloupe_code       callbacks, schedules and constants
 */
final class Notes
{
    private const RENEW_SECONDS = 3600;

    /** Says that the companion is here, once it has its tables. */
    public static function announce(): bool
    {
        if (!Tables::prepare()) {
            return false;
        }
        update_site_option('cronloupe_companion', json_encode([
            'version' => get_file_data(CRONLOUPE_COMPANION, ['Version'])[0],
            'must_use' => realpath(dirname(CRONLOUPE_COMPANION)) === realpath(WPMU_PLUGIN_DIR),
            'summarised' => true,
        ]));
        return true;
    }

    /** If a plugin's filter throws, or a table is locked, the earlier notes stay and show their age. */
    public static function renew(bool $force = false): void
    {
        Connection::borrow(static function () use ($force): void {
            $hooks = self::scheduled_hooks();
            $plugins = self::active_plugins();
            $last = json_decode((string) get_option('cronloupe_noted'), true);
            $age = abs(time() - ($last['time'] ?? 0));
            $is_current = $age < self::RENEW_SECONDS && $last['basis'] === self::basis($hooks, $plugins);
            if (($is_current && !$force) || !self::announce()) {
                return;
            }
            $code = ['asked' => $hooks, 'stored_schedules' => self::stored_schedules()]
                + cronloupe_companion_site_code($hooks);
            $code = (string) json_encode($code, JSON_INVALID_UTF8_SUBSTITUTE | JSON_PRESERVE_ZERO_FRACTION);
            update_option('cronloupe_code', $code, false);
            $noted = ['time' => time(), 'basis' => self::basis($hooks, $plugins), 'digest' => md5($code)];
            $noted = json_encode($noted + ['plugins' => $plugins], JSON_INVALID_UTF8_SUBSTITUTE);
            update_option('cronloupe_noted', $noted, false);
            if ($age >= self::RENEW_SECONDS) {
                Record::close_killed(get_current_blog_id(), 'blog_id = ' . get_current_blog_id());
            }
        });
    }

    /** A digest that changes whenever the notes would. */
    private static function basis(array $hooks, array $plugins): string
    {
        return md5(serialize([
            array_map(fn ($hook) => [$hook, array_keys($GLOBALS['wp_filter'][$hook]->callbacks ?? [])], $hooks),
            $plugins,
            wp_get_schedules(),
            defined('DISABLE_WP_CRON') && DISABLE_WP_CRON,
            defined('ALTERNATE_WP_CRON') && ALTERNATE_WP_CRON,
            WP_CRON_LOCK_TIMEOUT,
            filemtime(CRONLOUPE_COMPANION),
            get_site_option('cronloupe_companion'),
        ]));
    }

    private static function scheduled_hooks(): array
    {
        // Not _get_cron_array, which rewrites a row that has lost its version.
        $hooks = [];
        foreach ((array) get_option('cron') as $due) {
            $hooks += is_array($due) ? $due : [];
        }
        $hooks = array_map('strval', array_keys($hooks));
        sort($hooks, SORT_STRING);
        return $hooks;
    }

    /** The app reads these from their options, which may change before the next notes. */
    private static function stored_schedules(): array
    {
        $names = [];
        foreach (['cronloupe_schedules', 'crontrol_schedules', 'acm_schedules'] as $option) {
            $names += (array) get_option($option, []);
        }
        return array_map('strval', array_keys($names));
    }

    /** The folder of each. */
    private static function active_plugins(): array
    {
        $network = is_multisite() ? array_keys((array) get_site_option('active_sitewide_plugins', [])) : [];
        // As stored: the app compares it with the row, which no filter has touched.
        $own = (array) maybe_unserialize(wp_load_alloptions()['active_plugins'] ?? get_option('active_plugins'));
        $files = array_filter([...array_values($own), ...$network], 'is_string');
        return array_values(array_map(fn (string $file): string => explode('/', $file)[0], $files));
    }
}
