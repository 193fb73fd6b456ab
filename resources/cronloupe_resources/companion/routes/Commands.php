<?php

namespace Cronloupe\Companion\Routes;

use Error;

/** All that the routes can do. The app has the rules by which they are used. */
final class Commands
{
    private const MAX_COMMANDS = 1000;
    private const TRANSIENTS = ['transient' => '_transient_', 'site-transient' => '_site_transient_'];

    /** Several to a request, since each request loads WordPress. Each is a name, a site, arguments and seals. */
    public static function commands(array $sent): array
    {
        [$results, $is_late] = [[], microtime(true) > ($sent['not_after'] ?? INF)];
        foreach (array_slice($sent['commands'] ?? [], 0, self::MAX_COMMANDS) as $command) {
            $results[] = self::outcome(static function () use ($command, $is_late) {
                [$name, $blog, $arguments, Seals::$shown] = $command;
                if ($is_late) {
                    throw new Refusal('late');
                }
                return self::on_site($blog, fn () => self::named($name)(...array_values($arguments)));
            });
        }
        return $results;
    }

    /** Runs one job that the site has scheduled, as cron would: with nobody logged in. */
    public static function run(array $sent): array
    {
        return self::outcome(static function () use ($sent) {
            if (($sent['blog'] ?? null) !== get_current_blog_id()) {
                throw new Refusal('other_site');
            }
            if (!in_array($sent['command'], ['run', 'queued_action'], true)) {
                throw new Refusal('unknown', $sent['command']);
            }
            unset($_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW'], $_SERVER['HTTP_AUTHORIZATION']);
            unset($_SERVER['REDIRECT_HTTP_AUTHORIZATION'], $_SERVER['HTTP_X_CRONLOUPE_LOGIN']);
            $may_advance_code = Rules::may_handle_php_events();
            wp_set_current_user(0);
            foreach ($sent['data']['events'] ?? [] as $event) {
                $is_moved_early = $event['advance'] && $event['time'] > time();
                if ($event['hook'] === Rules::PHP_EVENT && $is_moved_early && !$may_advance_code) {
                    throw new Refusal('php_event_rights');
                }
            }
            return call_user_func("cronloupe_companion_{$sent['command']}_command", $sent['data']);
        });
    }

    private static function named(string $name): callable
    {
        $commands = [
            'fetch' => [self::class, 'fetch'],
            'read_options' => fn (string $kind, array $names) => (new Options($kind))->read($names),
            'batch_names' => fn () => (new Options('sitemeta'))->batch_names(),
            'change_option' => fn (string $kind, ?array $old, ?array $new) => (new Options($kind))->change($old, $new),
            'read_cron' => fn (?string $known) => CronRow::read($known),
            'swap_cron' => [CronRow::class, 'swap'],
            'connections' => [Database::class, 'connections'],
            'used_locks' => fn (array $names) => array_values(array_filter($names, [Database::class, 'is_lock_used'])),
            'columns' => fn (string $table) => Database::described((new Rows($table))->name),
            'rows' => fn (...$read) => Rows::read($read),
            'change_rows' => [RowChanges::class, 'apply'],
            'purge' => [Upkeep::class, 'purge'],
            'storage' => [Upkeep::class, 'storage'],
            'cached_row' => [Upkeep::class, 'cached_row'],
            'blogs' => [self::class, 'blogs'],
            'inspect' => [self::class, 'inspect'],
            'spawn' => 'cronloupe_companion_spawn_command',
            'sign' => fn (array $urls) => array_map([self::class, 'sign'], $urls),
            'verify' => 'cronloupe_companion_verify_command',
            'cache_get' => [self::class, 'cache_get'],
            'cache_expiries' => fn (array $items) => cronloupe_companion_cache_expiries(self::locks($items)),
            'cache_keys' => [self::class, 'cache_keys'],
            'cache_swap' => [self::class, 'cache_swap'],
            'cache_forget' => [self::class, 'cache_forget'],
            'revoke' => fn () => \WP_Application_Passwords::delete_application_password(
                get_current_user_id(),
                (string) rest_get_authenticated_app_password()
            ) === true,
        ];
        if (!isset($commands[$name])) {
            throw new Refusal('unknown', $name);
        }
        return $commands[$name];
    }

    private static function outcome(callable $work): array
    {
        Seals::$issued = [];
        try {
            return ['value' => $work(), 'seals' => Seals::$issued];
        } catch (Refusal $refusal) {
            return ['reason' => $refusal->reason, 'detail' => $refusal->detail];
        } catch (Error $error) {
            return ['reason' => 'failed', 'detail' => get_class($error) . ' on line ' . $error->getLine()];
        }
    }

    /** Null stands for the site of the request's address. */
    private static function on_site(?int $blog, callable $work)
    {
        if ($blog === null || $blog === get_current_blog_id()) {
            return $work();
        }
        if (!is_multisite() || !($site = get_site($blog)) || !self::may_manage($site)) {
            throw new Refusal('forbidden');
        }
        switch_to_blog($blog);
        try {
            return $work();
        } finally {
            restore_current_blog();
        }
    }

    /** A super administrator is one of the request's own network only. */
    private static function may_manage(\WP_Site $site): bool
    {
        if ($site->network_id !== get_current_network_id()) {
            return false;
        }
        if (is_super_admin()) {
            return true;
        }
        switch_to_blog($site->id);
        $may = current_user_can('manage_options') && !($site->archived || $site->spam || $site->deleted);
        restore_current_blog();
        return $may;
    }

    /** True if all is as it was when the client got `$known`. */
    private static function fetch(array $names, array $shared, array $patterns, ?string $known, ?string $known_cron)
    {
        global $wpdb;
        $found = [
            'prefix' => $wpdb->prefix,
            'database' => $wpdb instanceof \WP_SQLite_DB ? '' : DB_NAME,
            'network' => is_multisite() ? [$wpdb->base_prefix, get_current_blog_id(), get_site()->network_id] : null,
            'cached_url' => is_multisite() && ms_is_switched() ? null : wp_load_alloptions()['siteurl'] ?? null,
            'tables' => array_keys(Rows::tables()),
            'sitemeta' => is_multisite() ? (new Options('sitemeta'))->fetch($shared, $patterns) : [],
            'options' => (new Options('options'))->fetch([...$names, ...(is_multisite() ? [] : $shared)], $patterns),
        ];
        $cron = CronRow::read($known_cron, $found['cron_digest']);
        $digest = substr(hash('sha256', serialize($found)), 0, 30);
        return $digest === $known ?: ['digest' => $digest, 'cron' => $cron] + $found;
    }

    private static function blogs(): array
    {
        $own = is_multisite() && !is_super_admin() ? array_keys(get_blogs_of_user(get_current_user_id())) : [];
        $wanted = ['number' => 0, 'network_id' => get_current_network_id(), 'site__in' => $own];
        $sites = is_multisite() && ($own || is_super_admin()) ? get_sites($wanted) : [];
        return array_map(fn (\WP_Site $site): array => [
            $site->id, $site->network_id, $site->domain, $site->path,
            array_values(array_filter(['archived', 'spam', 'deleted'], fn (string $flag) => (bool) $site->$flag)),
            is_main_site($site->id),
        ], array_values(array_filter($sites, [self::class, 'may_manage'])));
    }

    /** Null stands for every hook that is scheduled. */
    private static function inspect(?array $hooks): array
    {
        if (is_multisite() && ms_is_switched()) {
            throw new Refusal('other_site');
        }
        if ($hooks === null) {
            $scheduled = [];
            foreach ((array) get_option('cron') as $due) {
                $scheduled += is_array($due) ? $due : [];
            }
            $hooks = array_map('strval', array_keys($scheduled));
        }
        return ['asked' => $hooks, 'is_outside_cron' => !wp_doing_cron()] + cronloupe_companion_inspect_command($hooks);
    }

    /** The same keys sign PHP events and login cookies. Read as PHP, such an address is a label and a comment. */
    private static function sign(string $url): string
    {
        if (!preg_match('~^https?://[^\x00-\x20<>|\x7f]+\z~', $url)) {
            throw new Refusal('php_event');
        }
        return wp_hash($url);
    }

    /** In the place of an item that is no lock, one that is never there. */
    private static function locks(array $items): array
    {
        $none = ['transient', 'cronloupe-none'];
        return array_map(fn (array $item): array => self::is_lock(...$item) ? $item : $none, $items);
    }

    private static function is_lock(string $group, string $key): bool
    {
        $is_allowed = $group === 'transient' || ($group === 'site-transient' && Rules::may_handle_shared());
        return $is_allowed && Rules::is_lock_name(self::TRANSIENTS[$group] . $key);
    }

    private static function cache_get(array $items): array
    {
        return array_map(function (array $item): ?string {
            $value = cronloupe_companion_cache_value(...$item);
            return $value === null ? null : Rules::shown(self::TRANSIENTS[$item[0]] . $item[1], $value);
        }, self::locks($items));
    }

    private static function cache_keys(int $steps): array
    {
        [$items, $steps] = cronloupe_companion_cache_keys(array_keys(self::TRANSIENTS), 'lock', min($steps, 500));
        $is_lock = fn (array $item): bool => self::is_lock(...$item);
        return [$items ? array_values(array_filter($items, $is_lock)) : $items, $steps];
    }

    private static function cache_swap(array $item, ?string $expected, ?string $new, int $lifetime): bool
    {
        $is_lock = fn (?string $value): bool => Rules::is_lock(self::TRANSIENTS[$item[0]] . $item[1], (string) $value);
        if (!self::is_lock(...$item) || !$is_lock($expected) || !$is_lock($new) || !Channel::uses_cache()) {
            throw new Refusal('option', $item[1]);
        }
        // Compared first, or a seal could be had for any value.
        if ($expected !== null && cronloupe_companion_cache_value(...$item) !== $expected) {
            return false;
        }
        Options::check_objects($expected, $new);
        return cronloupe_companion_cache_swap($item, $expected, $new, $lifetime);
    }

    /** WordPress then reads them from the database again. */
    private static function cache_forget(array $items): bool
    {
        $is_copy = fn (array $item): bool => in_array($item[0], ['options', 'site-options'], true);
        return cronloupe_companion_cache_delete(array_filter($items, $is_copy));
    }
}
