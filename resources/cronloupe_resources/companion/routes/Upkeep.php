<?php

namespace Cronloupe\Companion\Routes;

/** Facts about the site's storage, for the health checks, and the clearing out of a queue. */
final class Upkeep
{
    /** Null on SQLite. */
    public static function storage(): ?array
    {
        global $wpdb;
        if (Database::is_sqlite()) {
            return null;
        }
        $capacity = 'SELECT MAX(CHARACTER_OCTET_LENGTH) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE()'
            . " AND COLUMN_NAME = 'option_value' AND TABLE_NAME = " . Database::quote($wpdb->options);
        $copies = "SELECT COUNT(*) FROM $wpdb->options WHERE option_name = 'cron'";
        $figures = Database::rows("SELECT ($copies) AS a, @@GLOBAL.max_allowed_packet AS b, ($capacity) AS c")[0];
        return [Database::described($wpdb->options), ...array_map('intval', $figures)];
    }

    /** What the cache gives for `alloptions` and for `cron`, without any other option. */
    public static function cached_row(): array
    {
        $options = wp_cache_get('alloptions', 'options', true);
        $wanted = array_intersect_key(is_array($options) ? $options : [], ['siteurl' => 0, 'cron' => 0]);
        return [serialize($wanted), cronloupe_companion_cache_value('options', 'cron')];
    }

    /** Each purge is a table and tests. Returns how many rows the first has deleted. */
    public static function purge(array ...$purges): int
    {
        $deleted = [];
        foreach ($purges as [$name, $tests]) {
            $rows = new Rows($name);
            $where = $rows->where([...$tests, ...self::purgeable($rows)]);
            $deleted[] = Database::change("DELETE FROM `$rows->name` WHERE $where");
        }
        return $deleted[0];
    }

    /** Whatever the app asks, only finished actions go, and logs and claims that belong to no action. */
    private static function purgeable(Rows $rows): array
    {
        $lacks = fn (string $table, string $column, string $key, array $tests = []): array
            => [[['lookup', $column, [self::table($table), $key, $key, $tests]], 'among', [null]]];
        switch ($rows->kind) {
            case 'actionscheduler_actions':
                return [[['status', 'among', ['complete', 'failed', 'canceled']]]];
            case 'actionscheduler_claims':
                // A runner makes its claim a moment before it puts any action under it.
                $is_old = [['date_created_gmt', 'until', gmdate('Y-m-d H:i:s', time() - DAY_IN_SECONDS)]];
                return [$is_old, $lacks('actionscheduler_actions', 'claim_id', 'claim_id')];
            case 'actionscheduler_logs':
                // An action that has not been migrated yet logs here too.
                $no_post = $lacks('posts', 'action_id', 'ID', [[['post_type', 'among', ['scheduled-action']]]]);
                return [$lacks('actionscheduler_actions', 'action_id', 'action_id'), $no_post];
        }
        throw new Refusal('table', $rows->name);
    }

    private static function table(string $name): ?string
    {
        return Database::find($GLOBALS['wpdb']->prefix . $name);
    }
}
