<?php

namespace Cronloupe\Companion\Routes;

/** Facts about the site's storage, for the health checks, and the clearing out of a queue. */
final class Upkeep
{
    private const BATCH = 2000;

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

    /** Deletes finished actions among these, with their logs, and returns how many. */
    public static function purge(array $tests, array $ids): int
    {
        $actions = new Rows((string) self::table('actionscheduler_actions'));
        $chosen = [['action_id', 'among', $ids]];
        $where = $actions->where([...$tests, $chosen, [['status', 'among', ['complete', 'failed', 'canceled']]]]);
        $deleted = Database::change("DELETE FROM `$actions->name` WHERE $where");
        if ($logs = self::table('actionscheduler_logs')) {
            $kept = array_column($actions->find(['action_id'], [$chosen], [], [], 0, null), 0);
            Database::change("DELETE FROM `$logs` WHERE action_id IN " . Database::among(array_diff($ids, $kept)));
        }
        return $deleted;
    }

    /** Counts the logs or claims that belong to no action, perhaps only among the oldest rows. */
    public static function count_orphans(string $kind, ?int $among_first): int
    {
        [$table, $key, $where] = self::orphans($kind);
        $sample = "(SELECT * FROM `$table` ORDER BY $key LIMIT " . max(0, (int) $among_first) . ')';
        $rows = $among_first ? $sample : "`$table`";
        return (int) Database::rows("SELECT COUNT(*) FROM $rows o WHERE $where")[0][0];
    }

    /** Deletes a batch of those after an id. Returns how many, and the last id, or null if none is left. */
    public static function purge_orphans(string $kind, int $after): ?array
    {
        [$table, $key, $where] = self::orphans($kind);
        $batch = "SELECT $key FROM `$table` o WHERE $key > $after AND $where ORDER BY $key LIMIT " . self::BATCH;
        $ids = array_map('intval', array_column(Database::rows($batch), 0));
        $deletion = "DELETE FROM `$table` WHERE $key IN " . Database::among($ids);
        return $ids ? [Database::change($deletion), end($ids)] : null;
    }

    private static function orphans(string $kind): array
    {
        global $wpdb;
        $unused = 'NOT EXISTS (SELECT 1 FROM `' . self::table('actionscheduler_actions') . '` a WHERE a.%1$s = o.%1$s)';
        if ($kind === 'claims') {
            // A runner makes its claim a moment before it puts any action under it.
            $is_old = "o.date_created_gmt < '" . gmdate('Y-m-d H:i:s', time() - DAY_IN_SECONDS) . "'";
            return [self::table('actionscheduler_claims'), 'claim_id', sprintf($unused, 'claim_id') . " AND $is_old"];
        }
        // An action that has not been migrated yet logs here too.
        $no_post = "NOT EXISTS (SELECT 1 FROM $wpdb->posts p"
            . " WHERE p.ID = o.action_id AND post_type = 'scheduled-action')";
        return [self::table('actionscheduler_logs'), 'log_id', sprintf($unused, 'action_id') . " AND $no_post"];
    }

    private static function table(string $name): ?string
    {
        return Database::find($GLOBALS['wpdb']->prefix . $name);
    }
}
