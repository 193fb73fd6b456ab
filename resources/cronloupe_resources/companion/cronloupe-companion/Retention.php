<?php

namespace Cronloupe\Companion;

/**
 * Bounds the record. Each job, each trigger and each site has a bound of its own, so none pushes out another.
 *
 * Age is counted in days on record, so that a server with a wrong date erases nothing.
 */
final class Retention
{
    private const KEPT_RUNS = 100;
    private const KEPT_STARTS = 200;
    private const KEPT_FAILURES = 20;
    private const KEPT_OF_EACH_EVENT = 5;
    private const MOST_KEPT_FOR_EVENTS = 500;
    private const KEPT_DAYS = 400;
    /** Version 1 kept every run for this many days, and its rows still get them. */
    private const VERSION_1_DAYS = 30;
    /** For each site. Only a plugin that makes up a new hook for every run comes near these. */
    private const MOST_RUNS = 100000;
    private const MOST_SUMMARIES = 200000;

    /** Deletes the older rows of one job, or of one trigger's starts. */
    public static function prune(int $blog, string $kind, string $subject): void
    {
        $protected = Connection::value('SELECT runs FROM ' . Tables::days() . ' WHERE ' . Tables::UPGRADE);
        if ($protected === null) {
            return;
        }
        $column = $kind === 'start' ? 'started_by' : 'hook';
        $rows = Connection::rows(
            "SELECT id, kind, sig, result, details LIKE '%\"interval\":%' AS recurs,"
            . " details LIKE '%\"all_requests_failed\":%' AS is_unanswered FROM " . Tables::runs() . ' WHERE '
            . Connection::pairs(['blog_id' => $blog, $column => $subject], ' AND ')
            . " AND kind IN ('$kind', 'error') AND result IS NOT NULL AND id > $protected ORDER BY id DESC LIMIT 1000"
        );
        $seen = $unwanted = [];
        $has_room = static function (string $group, int $most) use (&$seen): bool {
            return ($seen[$group] = ($seen[$group] ?? 0) + 1) <= $most;
        };
        foreach ($rows ?? [] as $row) {
            if ($row['kind'] === 'error') {
                $reasons = [$kind === 'start' || $has_room('errors', self::KEPT_FAILURES)];
            } else {
                $has_failed = Summaries::is_failure($row) || $row['is_unanswered'];
                $reasons = [
                    $has_room('latest', $kind === 'start' ? self::KEPT_STARTS : self::KEPT_RUNS),
                    $has_failed ? $has_room('failures', self::KEPT_FAILURES) : $has_room('successes', 1),
                    $row['recurs'] && $has_room($row['sig'], self::KEPT_OF_EACH_EVENT)
                        && $has_room('events', self::MOST_KEPT_FOR_EVENTS),
                ];
            }
            array_filter($reasons) || $unwanted[] = $row['id'];
        }
        self::delete_runs($unwanted);
    }

    /** Once a day, applies the limits of age and size to a whole site. */
    public static function sweep(int $blog): void
    {
        [$runs, $days, $ours] = [Tables::runs(), Tables::days(), "blog_id = $blog"];
        $recorded = Connection::rows("SELECT DISTINCT day FROM $days WHERE $ours ORDER BY day DESC");
        $recorded = array_map('intval', array_column($recorded ?? [], 'day'));
        if ($month_ago = $recorded[self::VERSION_1_DAYS] ?? 0) {
            Connection::change("UPDATE $days SET runs = 0 WHERE " . Tables::UPGRADE . " AND day < $month_ago");
        }
        $oldest = $recorded[self::KEPT_DAYS - 1] ?? 0;
        $crowded = self::nth_newest($days, 'day', $blog, self::MOST_SUMMARIES);
        Connection::change("DELETE FROM $days WHERE $ours AND day < " . max($oldest, $crowded));
        if (defined('CRONLOUPE_KEEP_DAYS')) {
            $oldest = (int) (time() - (float) CRONLOUPE_KEEP_DAYS * DAY_IN_SECONDS);
        }
        $most = defined('CRONLOUPE_KEEP_ROWS') ? max((int) CRONLOUPE_KEEP_ROWS, 1) : self::MOST_RUNS;
        $first = self::nth_newest($runs, 'id', $blog, $most);
        // A plain read finds the ids, since a DELETE that scans would lock the rows of running jobs.
        $where = "$ours AND (started < $oldest OR id < $first)";
        self::delete_runs(array_column(Connection::rows("SELECT id FROM $runs WHERE $where LIMIT 20000") ?? [], 'id'));
    }

    private static function delete_runs(array $ids): void
    {
        foreach (array_chunk(array_map('intval', $ids), 2000) as $some) {
            Connection::change('DELETE FROM ' . Tables::runs() . ' WHERE id IN (' . implode(',', $some) . ')');
        }
    }

    private static function nth_newest(string $table, string $column, int $blog, int $place): int
    {
        $order = "ORDER BY $column DESC LIMIT 1 OFFSET " . ($place - 1);
        return (int) Connection::value("SELECT $column FROM $table WHERE blog_id = $blog $order");
    }
}
