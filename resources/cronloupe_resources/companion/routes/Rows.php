<?php

namespace Cronloupe\Companion\Routes;

/** This site's rows in one of the few tables that hold jobs. No other table can be named. */
final class Rows
{
    private const MAX_ROWS = 100000;
    private const TOTALS = ['count' => 'COUNT', 'min' => 'MIN', 'max' => 'MAX', 'sum' => 'SUM'];
    private const POST_COLUMNS = ['ID', 'post_title', 'post_date', 'post_date_gmt', 'post_status', 'post_type'];

    public string $name;
    /** The name without its prefix, in lower case. */
    public string $kind;
    public string $scope;

    public function __construct(string $name)
    {
        if (!($table = self::tables()[$name] ?? null)) {
            throw new Refusal('no_table', $name);
        }
        $this->name = $name;
        [$this->kind, $this->scope] = $table;
    }

    /** The kind and the scope of each that exists, by name. */
    public static function tables(): array
    {
        global $wpdb;
        [$own, $shared, $blog, $all] = [$wpdb->prefix, $wpdb->base_prefix, get_current_blog_id(), '1 = 1'];
        $scan = Rules::may_handle_shared() ? "name = 'wf_scanRunning'" : '0 = 1';
        $tables = [];
        $known = [
            [$own, 'actionscheduler_actions', $all],
            [$own, 'actionscheduler_claims', $all],
            [$own, 'actionscheduler_groups', $all],
            [$own, 'actionscheduler_logs', $all],
            [$own, 'a8c_cron_control_jobs', $all],
            [$own, 'posts', "(post_status = 'future' OR post_type = 'scheduled-action')"],
            [$shared, 'wfConfig', $scan],
            [$shared, 'cavalcade_jobs', "site = $blog"],
            [$shared, 'cavalcade_logs', "job IN (SELECT id FROM `{$shared}cavalcade_jobs` WHERE site = $blog)"],
            [$shared, 'cronloupe_runs', "blog_id = $blog"],
        ];
        foreach ($known as [$prefix, $kind, $scope]) {
            if ($name = Database::find($prefix . $kind)) {
                $tables[$name] = [strtolower($kind), $scope];
            }
        }
        return $tables;
    }

    /**
     * A field is a column, or a pair of a total's name and a column. An entry of the order is a field,
     * whether it descends, and perhaps its values in their order.
     */
    public function find(array $fields, array $tests, array $groups, array $order, int $offset, ?int $limit): array
    {
        $field = function ($field): string {
            if (is_array($field) && !isset(self::TOTALS[$field[0]])) {
                throw new Refusal('malformed');
            }
            return is_array($field) ? self::TOTALS[$field[0]] . "({$this->column($field[1])})" : $this->column($field);
        };
        $sorting = array_map(function (array $by) use ($field): string {
            $case = fn ($value, int $at): string => 'WHEN ' . Database::quote($value) . " THEN $at";
            $cases = array_map($case, $by[2], array_keys($by[2]));
            $key = $cases ? "CASE {$field($by[0])} " . implode(' ', $cases) . ' END' : $field($by[0]);
            return $key . ($by[1] ? ' DESC' : '');
        }, $order);
        $named = array_map(fn ($each, int $at) => "{$field($each)} AS c$at", $fields, array_keys($fields));
        $rows = Database::rows(
            'SELECT ' . implode(', ', $named) . " FROM `$this->name` WHERE {$this->where($tests)}"
            . ($groups ? ' GROUP BY ' . implode(', ', array_map([$this, 'column'], $groups)) : '')
            . ($order ? ' ORDER BY ' . implode(', ', $sorting) : '')
            . ' LIMIT ' . max(0, min($limit ?? PHP_INT_MAX, self::MAX_ROWS + 1)) . ' OFFSET ' . max(0, $offset)
        );
        if (count($rows) > self::MAX_ROWS) {
            throw new Refusal('too_large');
        }
        return $rows;
    }

    public function columns(): array
    {
        return $this->kind === 'posts' ? self::POST_COLUMNS : Database::columns($this->name);
    }

    public function column(string $name): string
    {
        if (!in_array($name, $this->columns(), true) || !preg_match('~^\w+\z~', $name)) {
            throw new Refusal('column', "$this->name.$name");
        }
        return "`$name`";
    }

    /** Each entry lists tests of which one must pass. A test is a column, a comparison and a value. */
    public function where(array $tests): string
    {
        $either = fn (array $tests): string => '(' . implode(' OR ', array_map([$this, 'test'], $tests)) . ')';
        return implode(' AND ', [$this->scope, ...array_map($either, array_values($tests))]);
    }

    private function test(array $test): string
    {
        [$column, $value] = [$this->column($test[0]), $test[2]];
        switch ($test[1]) {
            case 'among':
                $or_null = in_array(null, $value, true) ? " OR $column IS NULL" : '';
                return "$column IN " . Database::among($value) . $or_null;
            case 'not':
                return "$column != " . Database::quote($value);
            case 'from':
                return "$column >= " . Database::quote($value);
            case 'until':
                return "$column <= " . Database::quote($value);
            case 'mentions':
                return "INSTR(LOWER($column), " . Database::quote($value) . ') > 0';
            case 'contains':
                return "$column LIKE " . Database::quote('%' . $GLOBALS['wpdb']->esc_like($value) . '%');
        }
        throw new Refusal('malformed');
    }
}
