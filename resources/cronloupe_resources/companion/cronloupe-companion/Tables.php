<?php

namespace Cronloupe\Companion;

/** The layout of the record's two tables, which serve a whole network, and the upgrade from version 1. */
final class Tables
{
    /** The upgrade's own row among the summaries. Its `runs` is the last id that version 1 wrote. */
    public const UPGRADE = "blog_id = 0 AND kind = 'upgrade'";
    private const RUNS = "
        id bigint(20) unsigned NOT NULL AUTO_INCREMENT,
        blog_id bigint(20) unsigned NOT NULL DEFAULT 1,
        kind varchar(10) NOT NULL DEFAULT 'job',
        hook varchar(255) NOT NULL DEFAULT '',
        sig char(32) NOT NULL DEFAULT '',
        plugin varchar(255) NOT NULL DEFAULT '',
        started_by varchar(20) NOT NULL DEFAULT '',
        due bigint(20) DEFAULT NULL,
        started double NOT NULL DEFAULT 0,
        result varchar(20) DEFAULT NULL,
        seconds double DEFAULT NULL,
        peak_memory bigint(20) DEFAULT NULL,
        queries int(11) DEFAULT NULL,
        query_seconds double DEFAULT NULL,
        requests int(11) DEFAULT NULL,
        request_seconds double DEFAULT NULL,
        warnings int(11) DEFAULT NULL,
        cron_lock varchar(64) NOT NULL DEFAULT '',
        process_lock varchar(64) NOT NULL DEFAULT '',
        details text,
        PRIMARY KEY (id),
        KEY hook (blog_id, hook),
        KEY event (blog_id, sig, hook),
        KEY kind (blog_id, kind, started_by)
    ";
    private const DAYS = "
        blog_id bigint(20) unsigned NOT NULL DEFAULT 1,
        kind varchar(10) NOT NULL DEFAULT 'job',
        hook varchar(255) NOT NULL DEFAULT '',
        day bigint(20) NOT NULL DEFAULT 0,
        plugin varchar(255) NOT NULL DEFAULT '',
        runs bigint(20) NOT NULL DEFAULT 0,
        failures bigint(20) NOT NULL DEFAULT 0,
        request_failures bigint(20) NOT NULL DEFAULT 0,
        seconds double NOT NULL DEFAULT 0,
        longest double NOT NULL DEFAULT 0,
        queries bigint(20) NOT NULL DEFAULT 0,
        requests bigint(20) NOT NULL DEFAULT 0,
        peak_memory bigint(20) NOT NULL DEFAULT 0,
        late bigint(20) NOT NULL DEFAULT 0,
        worst_delay double NOT NULL DEFAULT 0,
        last_run double NOT NULL DEFAULT 0,
        last_success double NOT NULL DEFAULT 0,
        PRIMARY KEY (blog_id, kind, hook, day),
        KEY day (blog_id, day)
    ";

    public static function runs(): string
    {
        return "`{$GLOBALS['wpdb']->base_prefix}cronloupe_runs`";
    }

    public static function days(): string
    {
        return "`{$GLOBALS['wpdb']->base_prefix}cronloupe_days`";
    }

    /** Returns whether both tables exist, with all of the runs counted in the summaries. */
    public static function prepare(): bool
    {
        // A run that outlasts the plugin's removal must not bring the tables back.
        clearstatcache();
        if (!is_file(CRONLOUPE_COMPANION)) {
            return false;
        }
        foreach ([self::runs() => self::RUNS, self::days() => self::DAYS] as $table => $columns) {
            $creation = "CREATE TABLE IF NOT EXISTS $table ($columns) DEFAULT CHARSET=ascii COLLATE=ascii_bin";
            if (Connection::rows("SELECT blog_id FROM $table LIMIT 1") === null) {
                Connection::change($creation);
            }
        }
        $upgrade = Connection::rows('SELECT runs FROM ' . self::days() . ' WHERE ' . self::UPGRADE);
        return $upgrade || ($upgrade !== null && self::summarise());
    }

    /** Works a day at a time, to keep each statement short. It is safe to repeat after an interruption. */
    private static function summarise(): bool
    {
        [$runs, $days] = [self::runs(), self::days()];
        $found = Connection::rows(
            "SELECT FLOOR(started / 86400) AS number, MIN(id) AS oldest, MAX(id) AS newest FROM $runs GROUP BY 1"
        );
        if ($found === null) {
            return false;
        }
        $figures = [
            'blog_id' => 'blog_id',
            'kind' => 'kind',
            'hook' => "CASE WHEN kind = 'start' THEN started_by ELSE hook END",
            'plugin' => 'MAX(plugin)',
            'runs' => 'COUNT(*)',
            'failures' => "SUM(result NOT IN ('ok', 'exit'))",
            'seconds' => 'COALESCE(SUM(seconds), 0)',
            'longest' => 'COALESCE(MAX(seconds), 0)',
            'queries' => 'COALESCE(SUM(queries), 0)',
            'requests' => 'COALESCE(SUM(requests), 0)',
            'peak_memory' => 'COALESCE(MAX(peak_memory), 0)',
            'late' => 'COALESCE(SUM(started - due > ' . Summaries::LATE_SECONDS . '), 0)',
            'worst_delay' => 'MAX(CASE WHEN started > due THEN started - due ELSE 0 END)',
            'last_run' => 'MAX(started)',
            'last_success' => "MAX(CASE WHEN result IN ('ok', 'exit') THEN started + COALESCE(seconds, 0) ELSE 0 END)",
        ];
        foreach ($found as $each) {
            $day = (int) $each['number'] * DAY_IN_SECONDS;
            $where = sprintf('id BETWEEN %d AND %d', $each['oldest'], $each['newest'])
                . sprintf(' AND started >= %d AND started < %d', $day, $day + DAY_IN_SECONDS);
            // Version 1 called both a bare exit and wp_die with an error an exit.
            $statements = [
                "UPDATE $runs SET result = 'died' WHERE $where AND result = 'exit'"
                    . " AND details LIKE '%\"kind\":\"wp_die\",\"message\":\"%'"
                    . " AND details NOT LIKE '%\"kind\":\"wp_die\",\"message\":\"\"%'",
                "REPLACE INTO $days (" . implode(', ', array_keys($figures)) . ', day)'
                    . ' SELECT ' . implode(', ', $figures) . ", $day FROM $runs"
                    . " WHERE $where AND kind <> 'error' AND result IS NOT NULL GROUP BY 1, 2, 3",
            ];
            if (in_array(null, array_map([Connection::class, 'change'], $statements), true)) {
                return false;
            }
        }
        $last_id = (int) max([0, ...array_column($found, 'newest')]);
        $mark = ['blog_id' => 0, 'kind' => 'upgrade', 'day' => time(), 'runs' => $last_id];
        return Connection::insert($days, $mark) !== null;
    }
}
