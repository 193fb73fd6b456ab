<?php

namespace Cronloupe\Companion\Routes;

use Throwable;

/** Changes to queued actions, their logs, Cavalcade's jobs and Wordfence's lock: all of them, or none. */
final class RowChanges
{
    private const ONE_OFF = 'O:28:"ActionScheduler_NullSchedule":0:{}';
    /** For each kind of table, its key and the columns that an update may set. */
    private const WRITABLE = [
        'actionscheduler_actions' => ['action_id', [
            'status', 'claim_id', 'scheduled_date_gmt', 'scheduled_date_local', 'unique_key', 'schedule',
        ]],
        'actionscheduler_logs' => ['log_id', []],
        'cavalcade_jobs' => ['id', ['hook', 'args', 'nextrun', 'interval', 'status', 'schedule']],
        'wfconfig' => ['name', ['val']],
    ];

    /** Returns why each change that is blocked is so, by its place. If any is, nothing is written. */
    public static function apply(array $changes, bool $only_check): array
    {
        [$blocked, $tables, $steps, $done] = [[], [], [], []];
        Database::change('START TRANSACTION');
        try {
            // Every check comes before the first write, because MyISAM cannot roll back.
            foreach ($changes as $at => [$name, $before, $after, $unique]) {
                $rows = $tables[$name] ??= new Rows($name);
                $steps[$at] = [$rows, $before, $after];
                if ($why = self::check($rows, $before, $after, $unique, $only_check)) {
                    $blocked[] = [$at, $why];
                }
            }
            self::check_seals($steps, $only_check || $blocked);
            foreach ($only_check || $blocked ? [] : $steps as $at => $step) {
                if (!self::write(...$step)) {
                    $blocked[] = [$at, 'changed'];
                    break;
                }
                $done[] = $step;
            }
        } catch (Throwable $failure) {
            self::take_back($done);
            throw $failure;
        }
        $blocked ? self::take_back($done) : Database::change('COMMIT');
        return $blocked;
    }

    private static function check(Rows $rows, ?array $before, ?array $after, ?array $unique, bool $only_check): string
    {
        [$key, $settable] = self::WRITABLE[$rows->kind] ?? [null, []];
        $values = self::values($before, $after);
        $is_forbidden = !$key || ($before && array_diff(array_keys($values), $settable))
            || ($before && !isset($before[$key]) && ($after || $rows->kind !== 'actionscheduler_logs'))
            || ($rows->kind === 'wfconfig' && !self::is_wordfence_lock($before, $after))
            || ($rows->kind === 'cavalcade_jobs' && !$before && ($after['site'] ?? 0) !== get_current_blog_id());
        if ($is_forbidden) {
            throw new Refusal('table', $rows->name);
        }
        foreach ($values as $column => $value) {
            Database::check_storable($rows->name, trim($rows->column($column), '`'), (string) $value);
        }
        if (!isset(($before ?? $after)[$key])) {
            return '';
        }
        $stored = self::stored($rows, ($before ?? $after)[$key], !$only_check);
        if (count($stored) !== ($before ? 1 : 0) || ($before && self::values($stored[0], $before))) {
            return 'changed';
        }
        if (!$after || !$unique || self::values($after + $unique, $unique)) {
            return '';
        }
        $tests = [...self::tests($unique), [[$key, 'not', $after[$key]]]];
        return Rows::read([$rows->name, [$key], $tests, [], [], 0, 1]) ? 'twin' : '';
    }

    /** A `*.lock` row may come and go. The scan's row stays, and both hold only a time. */
    private static function is_wordfence_lock(?array $before, ?array $after): bool
    {
        $is_lock_row = Rules::may_handle_shared() && Rules::matches('*.lock', ($before ?? $after)['name'] ?? '');
        return ($is_lock_row || ($before && $after)) && (!$after || preg_match('~^\d*\z~', $after['val'] ?? '-'));
    }

    /** Both plugins unserialize a column, and both would fire WP Crontrol's hook for code. */
    private static function check_seals(array $steps, bool $is_moot): void
    {
        $prints = [[], []];
        foreach ($is_moot ? [] : $steps as [$rows, $before, $after]) {
            if ($rows->kind !== 'actionscheduler_actions' && $rows->kind !== 'cavalcade_jobs') {
                continue;
            }
            $old = $before ? self::stored($rows, $before[self::WRITABLE[$rows->kind][0]], false)[0] : null;
            $new = $after ? $after + ($old ?? []) : null;
            if ($rows->kind === 'cavalcade_jobs') {
                $new && CronRow::check_objects((string) ($old['args'] ?? ''), (string) ($new['args'] ?? ''));
                $new || CronRow::check_objects((string) $old['args'], 'N;');
                CronRow::check_php_events(self::php_job($old), self::php_job($new));
                continue;
            }
            $old && $prints[0][] = self::action_print($old);
            if ($new && !($old && $new['schedule'] === self::ONE_OFF && $old['schedule'] !== self::ONE_OFF)) {
                $prints[1][] = self::action_print($new);
            }
        }
        Seals::check('object', ...$prints);
    }

    private static function action_print(array $row): string
    {
        $cell = fn (string $name): string => (string) ($row[$name] ?? '');
        return Seals::fingerprint(...array_map($cell, ['hook', 'args', 'extended_args', 'schedule']));
    }

    private static function php_job(?array $job): array
    {
        $is_php = trim((string) ($job['hook'] ?? '')) === Rules::PHP_EVENT;
        $print = Seals::fingerprint((string) ($job['args'] ?? ''), (string) ($job['interval'] ?? ''));
        return $is_php ? [[($job['nextrun'] ?? '') . ($job['status'] ?? ''), $print]] : [];
    }

    private static function write(Rows $rows, ?array $before, ?array $after): bool
    {
        $values = self::values($before, $after);
        $columns = array_map([$rows, 'column'], array_keys($values));
        if (!$before) {
            $cells = Database::among(array_values($values));
            return (bool) Database::change("INSERT INTO `$rows->name` (" . implode(', ', $columns) . ") VALUES $cells");
        }
        // Where there are no row locks, its cells still guard the statement.
        $where = $rows->where(self::tests($before));
        if (!$after) {
            return Database::change("DELETE FROM `$rows->name` WHERE $where")
                || !isset($before[self::WRITABLE[$rows->kind][0]]);
        }
        $cells = array_map(fn (string $column, $value) => "$column = " . Database::quote($value), $columns, $values);
        return !$values || Database::change("UPDATE `$rows->name` SET " . implode(', ', $cells) . " WHERE $where");
    }

    /** By hand first, for MyISAM. */
    private static function take_back(array $done): void
    {
        foreach (array_reverse($done) as [$rows, $before, $after]) {
            try {
                self::write($rows, $after, $before);
            } catch (Refusal $failure) {
                continue;
            }
        }
        Database::change('ROLLBACK');
    }

    private static function stored(Rows $rows, $id, bool $lock): array
    {
        $where = $rows->where(self::tests([self::WRITABLE[$rows->kind][0] => $id]));
        $locking = $lock && !Database::is_sqlite() ? ' FOR UPDATE' : '';
        return Database::rows("SELECT * FROM `$rows->name` WHERE $where$locking", ARRAY_A);
    }

    /** The cells of `$after` that `$before` does not hold. */
    private static function values(?array $before, ?array $after): array
    {
        $text = fn ($cell): ?string => $cell === null ? null : (string) $cell;
        return array_filter($after ?? [], static function ($cell, string $name) use ($before, $text): bool {
            return !array_key_exists($name, $before ?? []) || $text($before[$name]) !== $text($cell);
        }, ARRAY_FILTER_USE_BOTH);
    }

    private static function tests(array $cells): array
    {
        return array_map(fn (string $name, $cell): array => [[$name, 'among', [$cell]]], array_keys($cells), $cells);
    }
}
