<?php

namespace Cronloupe\Companion;

/** Writes runs and starts to the record. A row is opened before its run, so a run that is killed leaves one too. */
final class Record
{
    private const COLUMNS = 'id, kind, hook, plugin, started_by, due, started, result, seconds, process_lock, details';
    private const MOST_UNSAVED = 50;
    /** Where no lock shows whether a run's process is alive, the run counts as killed after this long. */
    private const GIVE_UP_SECONDS = 3600;

    private static bool $has_prepared = false;
    /** The id and row of each run whose end could not be written, as when the job had locked our table. */
    private static array $unsaved = [];

    /** Returns the new row's id, or 0. */
    public static function add(array $row): int
    {
        $row['process_lock'] = Connection::process_lock();
        $id = Connection::insert(Tables::runs(), $row);
        // On a shared connection, creating a table would commit a job's transaction.
        if ($id === null && !self::$has_prepared && !Connection::is_shared()) {
            self::$has_prepared = true;
            $id = Tables::prepare() ? Connection::insert(Tables::runs(), $row) : null;
        }
        return (int) $id;
    }

    /** Changes a row that is still open. Returns 0 if it is not, and null if the statement failed. */
    public static function amend(int $id, array $fields): ?int
    {
        $pairs = Connection::pairs($fields, ', ');
        return Connection::change('UPDATE ' . Tables::runs() . " SET $pairs WHERE id = $id AND result IS NULL");
    }

    /** Writes the whole row of a run that has ended. With no id, the run had no row so far. */
    public static function close(int $id, array $row): void
    {
        $changed = $id ? self::amend($id, $row) : (self::add($row) ?: null);
        if ($changed === null && count(self::$unsaved) < self::MOST_UNSAVED) {
            self::$unsaved[] = [$id, $row];
        } elseif ($changed === 0) {
            // Another process took this run for killed, and has counted it so.
            $pairs = Connection::pairs($row, ', ');
            if (Connection::change('UPDATE ' . Tables::runs() . " SET $pairs WHERE id = $id AND result = 'killed'")) {
                Summaries::count(['result' => 'killed'] + $row, -1);
            }
        }
    }

    /** Whether the hook's last run left no word of its end, or ran out of memory as such a run may have. */
    public static function was_last_run_lost(int $blog, string $hook): bool
    {
        $where = Connection::pairs(['blog_id' => $blog, 'hook' => $hook], ' AND ');
        $last = Connection::rows('SELECT result FROM ' . Tables::runs() . " WHERE $where ORDER BY id DESC LIMIT 1");
        return $last && in_array($last[0]['result'], [null, 'killed', 'memory'], true);
    }

    /** The newest rows that have ended and meet an SQL condition, or null if they cannot be read. */
    public static function latest(string $where, int $most): ?array
    {
        $rows = Connection::rows(
            'SELECT ' . self::COLUMNS . ' FROM ' . Tables::runs()
            . " WHERE $where AND result IS NOT NULL ORDER BY id DESC LIMIT $most"
        );
        return $rows === null ? null : array_map([self::class, 'decoded'], $rows);
    }

    public static function has_unsaved(): bool
    {
        return (bool) self::$unsaved;
    }

    public static function retry_unsaved(): void
    {
        [$unsaved, self::$unsaved] = [self::$unsaved, []];
        array_map(fn (array $run) => self::close(...$run), $unsaved);
    }

    /** Closes a site's open rows whose process is gone. $among narrows the search, as an SQL condition. */
    public static function close_killed(int $blog, string $among): void
    {
        $open = Connection::rows(
            'SELECT ' . self::COLUMNS . ' FROM ' . Tables::runs()
            . " WHERE $among AND result IS NULL ORDER BY id DESC LIMIT 200"
        );
        // By process, the hook of the innermost run, in which the process was when it was killed.
        $innermost = [];
        foreach (array_map([self::class, 'decoded'], $open ?? []) as $row) {
            ['process_lock' => $lock, 'details' => $details] = $row;
            if (!self::is_gone($lock, $row['started'])) {
                continue;
            }
            $ending = ['result' => 'killed', 'details' => $details];
            if ($lock !== '' && isset($innermost[$lock])) {
                $ending = $row['kind'] === 'start'
                    ? ['result' => 'ok', 'details' => ['reached' => true] + $details]
                    : ['result' => 'exit', 'details' => ['ended_by' => $innermost[$lock]] + $details];
            }
            $innermost[$lock] ??= $row['hook'];
            if (self::amend((int) $row['id'], $ending)) {
                Summaries::count($ending + ['blog_id' => $blog] + $row);
            }
        }
        Summaries::save();
    }

    private static function decoded(array $stored): array
    {
        $row = array_map(fn ($cell): string => rawurldecode((string) $cell), $stored);
        $figures = ['started' => (float) $row['started'], 'seconds' => (float) $row['seconds']];
        return ['details' => (array) json_decode($row['details'], true)] + $figures + $row;
    }

    private static function is_gone(string $lock, float $started): bool
    {
        $is_old = time() - $started > self::GIVE_UP_SECONDS;
        if ($lock === '') {
            return $is_old;
        }
        return ($is_old || Connection::is_of_this_server($lock))
            && Connection::value('SELECT IS_FREE_LOCK(' . Connection::literal($lock) . ')') === '1';
    }
}
