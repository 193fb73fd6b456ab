<?php

namespace Cronloupe\Companion;

/** Keeps one row of figures for each job and day. Runs are added up in memory until they are saved. */
final class Summaries
{
    public const LATE_SECONDS = 3600;
    private const MAXIMA = ['longest', 'peak_memory', 'worst_delay', 'last_run', 'last_success'];
    private const PRUNE_EVERY = 20;
    private const MOST_UNSAVED = 200;

    private static array $unsaved = [];

    /** A bare exit is a job's own way to end, but it keeps a start from its jobs. */
    public static function is_failure(array $run): bool
    {
        return $run['result'] !== 'ok' && ($run['result'] !== 'exit' || $run['kind'] === 'start');
    }

    /** A run that a cron manager has paused, or that nothing listens to, is neither a success nor a failure. */
    public static function did_nothing(array $run): bool
    {
        return $run['result'] === 'ok' && (isset($run['details']['paused']) || isset($run['details']['no_callback']));
    }

    /** Adds a run that has ended. With $times = -1 it takes back one that was counted as killed. */
    public static function count(array $run, int $times = 1): void
    {
        $has_failed = self::is_failure($run);
        $is_unanswered = !$has_failed && !empty($run['details']['all_requests_failed']);
        $started = (float) $run['started'];
        $delay = empty($run['due']) ? 0.0 : max($started - $run['due'], 0.0);
        $is_late = $delay > self::LATE_SECONDS;
        $figures = ['runs' => $times, 'failures' => $times * (int) $has_failed, 'late' => $times * (int) $is_late];
        $figures += $times < 0 ? [] : [
            'request_failures' => (int) $is_unanswered,
            'seconds' => (float) ($run['seconds'] ?? 0),
            'longest' => (float) ($run['seconds'] ?? 0),
            'queries' => (int) ($run['queries'] ?? 0),
            'requests' => (int) ($run['requests'] ?? 0),
            'peak_memory' => (int) ($run['peak_memory'] ?? 0),
            'worst_delay' => $delay,
            'last_run' => $started,
            'last_success' => $has_failed || $is_unanswered || self::did_nothing($run) ? 0.0 : microtime(true),
        ];
        $key = [
            'blog_id' => (int) $run['blog_id'],
            'kind' => $run['kind'],
            'hook' => $run['kind'] === 'start' ? $run['started_by'] : $run['hook'],
            'day' => intdiv((int) $started, DAY_IN_SECONDS) * DAY_IN_SECONDS,
        ];
        $sums = self::$unsaved[implode(' ', $key)][2] ?? [];
        foreach ($figures as $name => $figure) {
            $before = $sums[$name] ?? 0;
            $sums[$name] = in_array($name, self::MAXIMA, true) ? max($before, $figure) : $before + $figure;
        }
        self::$unsaved[implode(' ', $key)] = [$key, (string) ($run['plugin'] ?? ''), $sums];
    }

    /** What cannot be written now, as behind a job's table lock, stays for the next time. */
    public static function save(): void
    {
        $unsaved = array_filter(self::$unsaved, fn (array $summary): bool => !self::write(...$summary));
        self::$unsaved = array_slice($unsaved, -self::MOST_UNSAVED, null, true);
    }

    private static function write(array $key, string $plugin, array $sums): bool
    {
        [$table, $where] = [Tables::days(), Connection::pairs($key, ' AND ')];
        $found = Connection::rows("SELECT runs FROM $table WHERE $where");
        if ($found === null) {
            return false;
        }
        $changes = ['plugin = ' . Connection::literal($plugin)];
        foreach (array_map([Connection::class, 'literal'], $sums) as $name => $figure) {
            $changes[] = in_array($name, self::MAXIMA, true)
                ? "$name = CASE WHEN $name > $figure THEN $name ELSE $figure END"
                : "$name = $name + $figure";
        }
        // The insert fails if another process has just made the row, and the update then finds it.
        $is_new = !$found && Connection::insert($table, $key + ['plugin' => $plugin] + $sums) !== null;
        if (!$is_new && !Connection::change("UPDATE $table SET " . implode(', ', $changes) . " WHERE $where")) {
            return false;
        }
        $before = (int) ($found[0]['runs'] ?? 0);
        if ($is_new || $before % self::PRUNE_EVERY + $sums['runs'] >= self::PRUNE_EVERY) {
            Retention::prune($key['blog_id'], $key['kind'], $key['hook']);
        }
        if ($is_new && $key['kind'] === 'start') {
            Retention::sweep($key['blog_id']);
        }
        return true;
    }
}
