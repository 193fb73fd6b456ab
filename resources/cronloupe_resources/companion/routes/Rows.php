<?php

namespace Cronloupe\Companion\Routes;

/** This site's rows in one of the few tables that hold jobs. No other table can be named. */
final class Rows
{
    private const MAX_ROWS = 100000;
    private const TOTALS = ['count' => 'COUNT', 'min' => 'MIN', 'max' => 'MAX', 'sum' => 'SUM'];
    private const RECORD = ['cronloupe_runs', 'cronloupe_days'];
    private const POST_COLUMNS = ['ID', 'post_title', 'post_date', 'post_date_gmt', 'post_status', 'post_type'];

    public string $name;
    /** The name without its prefix, in lower case. */
    public string $kind;
    public string $scope;

    public function __construct(string $name)
    {
        // The app may ask for the record before it knows the prefix.
        $name = in_array($name, self::RECORD, true) ? $GLOBALS['wpdb']->base_prefix . $name : $name;
        $name = Database::find($name) ?? $name;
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
        $scan = Rules::may_handle_shared() ? "(name = 'wf_scanRunning' OR name LIKE '%.lock')" : '0 = 1';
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
            [$shared, 'cronloupe_days', "blog_id = $blog"],
        ];
        foreach ($known as [$prefix, $kind, $scope]) {
            if ($name = Database::find($prefix . $kind)) {
                $tables[$name] = [strtolower($kind), $scope];
            }
        }
        return $tables;
    }

    /** Answers a read as the app's tables/reads.py describes it. */
    public static function read(array $read): array
    {
        $read[6] = min($read[6] ?? PHP_INT_MAX, self::MAX_ROWS + 1);
        $rows = Database::rows(self::select($read, true));
        if (count($rows) > self::MAX_ROWS) {
            throw new Refusal('too_large');
        }
        return $rows;
    }

    /** The source is a table's name or another read, whose rows then go by that table's name. */
    private static function select(array $read, bool $is_outermost = false): string
    {
        [$source, $fields, $tests, $groups, $order, $offset, $limit] = $read;
        $rows = new self(is_array($source) ? $source[0] : $source);
        $from = "`$rows->name`";
        if (is_array($source)) {
            [$from, $rows->scope] = ['(' . self::select($source) . ") AS $from", '1 = 1'];
        }
        $cells = array_map([$rows, 'field'], array_values($fields));
        $named = array_map(fn (string $cell, int $at): string => "$cell AS c$at", $cells, array_keys($cells));
        $sorting = array_map(fn (array $by): string => $rows->field($by[0]) . ($by[1] ? ' DESC' : ''), $order);
        return 'SELECT ' . implode(', ', $is_outermost ? $named : $cells) . " FROM $from WHERE {$rows->where($tests)}"
            . ($groups ? ' GROUP BY ' . implode(', ', array_map([$rows, 'column'], $groups)) : '')
            . ($order ? ' ORDER BY ' . implode(', ', $sorting) : '')
            . ($limit === null ? '' : sprintf(' LIMIT %d OFFSET %d', max(0, (int) $limit), max(0, (int) $offset)));
    }

    /** A field is a column, or a kind of computation with its column and details. */
    private function field($field): string
    {
        if (!is_array($field)) {
            return $this->column($field);
        }
        [$kind, $column, $detail] = $field + [2 => []];
        $cell = $column === '' ? '1' : $this->column($column);
        if ($kind === 'excerpt') {
            return "SUBSTR($cell, 1, " . (int) $detail . ')';
        }
        if ($kind === 'lookup') {
            [$other, $key, $value, $tests] = [new self($detail[0]), $detail[1], $detail[2], $detail[3]];
            return "(SELECT {$other->column($value)} FROM `$other->name` WHERE {$other->where($tests)}"
                . " AND {$other->column($key)} = `$this->name`.$cell LIMIT 1)";
        }
        if (!isset(self::TOTALS[$kind])) {
            throw new Refusal('malformed');
        }
        return self::TOTALS[$kind] . ($detail ? "(CASE WHEN {$this->all($detail)} THEN $cell END)" : "($cell)");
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

    /** Each entry lists tests of which one must pass. A test is a field, a comparison and a value. */
    public function where(array $tests): string
    {
        return $tests ? "$this->scope AND {$this->all($tests)}" : $this->scope;
    }

    private function all(array $tests): string
    {
        $either = fn (array $tests): string => '(' . implode(' OR ', array_map([$this, 'test'], $tests)) . ')';
        return implode(' AND ', array_map($either, $tests));
    }

    private function test(array $test): string
    {
        [$column, $value] = [$this->field($test[0]), $test[2]];
        switch ($test[1]) {
            case 'among':
                $or_null = in_array(null, $value, true) ? " OR $column IS NULL" : '';
                return "$column IN " . Database::among($value) . $or_null;
            case 'within':
                return "$column IN (SELECT * FROM (" . self::select($value) . ') AS chosen)';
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
