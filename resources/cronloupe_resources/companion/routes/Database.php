<?php

namespace Cronloupe\Companion\Routes;

use mysqli;

/** WordPress's own connection, so every value has the bytes that WordPress sees. A failure throws. */
final class Database
{
    private static ?array $tables = null;
    private static array $columns = [];

    public static function rows(string $query, string $shape = ARRAY_N): array
    {
        global $wpdb;
        self::change($query);
        $rows = array_map('get_object_vars', (array) $wpdb->last_result);
        return $shape === ARRAY_A ? $rows : array_map('array_values', $rows);
    }

    public static function change(string $query): int
    {
        global $wpdb;
        $was_suppressing = $wpdb->suppress_errors();
        $changed = $wpdb->query($query);
        $wpdb->suppress_errors($was_suppressing);
        if ($changed === false) {
            $said = substr($wpdb->last_error, 0, 300);
            $code = $wpdb->dbh instanceof mysqli ? $wpdb->dbh->errno : 0;
            $reason = in_array($code, Rules::get('damaged_table_codes'), true) ? 'damaged' : 'database';
            throw new Refusal(preg_match('~Duplicate entry|UNIQUE|Deadlock~', $said) ? 'contention' : $reason, $said);
        }
        return (int) $changed;
    }

    public static function quote($value): string
    {
        if ($value !== null && !is_scalar($value)) {
            throw new Refusal('malformed');
        }
        $is_number = is_int($value) || is_float($value);
        return $value === null ? 'NULL' : ($is_number ? json_encode($value) : $GLOBALS['wpdb']->prepare('%s', $value));
    }

    public static function among(array $values): string
    {
        return '(' . implode(',', array_map([self::class, 'quote'], $values ?: [null])) . ')';
    }

    /** SQL for a digest of the bytes: a comparison of text ignores letter case and trailing spaces. */
    public static function digest(string $column): string
    {
        return self::is_sqlite() ? "MD5(COALESCE($column, ''))" : "SHA2(COALESCE($column, ''), 256)";
    }

    public static function is_sqlite(): bool
    {
        return (defined('DB_ENGINE') && DB_ENGINE === 'sqlite') || is_a($GLOBALS['wpdb'], 'WP_SQLite_DB');
    }

    /** The table as this server spells it: some store names in lower case. */
    public static function find(string $name): ?string
    {
        self::$tables ??= array_flip(array_column(self::rows('SHOW TABLES'), 0));
        $name = isset(self::$tables[$name]) ? $name : strtolower($name);
        return isset(self::$tables[$name]) ? $name : null;
    }

    public static function columns(string $table): array
    {
        return self::$columns[$table] ??= array_column(self::described($table), 0);
    }

    public static function described(string $table): array
    {
        // The SQLite plugin takes no quoted name here, orders the cells another way, and omits the last.
        return array_map(function (array $row): array {
            $extra = $row['Extra'] ?? 'auto_increment';
            return [$row['Field'], $row['Type'], $row['Null'], $row['Key'], $row['Default'], $extra];
        }, self::rows("SHOW COLUMNS FROM $table", ARRAY_A));
    }

    /** WordPress turns strict mode off, so the server would cut a value short, or alter it, without an error. */
    public static function check_storable(string $table, string $column, string $value): void
    {
        if (!self::is_sqlite()) {
            self::check_characters($table, $column, $value);
            self::check_length($table, $column, $value);
        }
    }

    private static function check_length(string $table, string $column, string $value): void
    {
        $room = $GLOBALS['wpdb']->get_col_length($table, $column);
        // A byte can become four in the column's charset.
        if (is_array($room) && 4 * strlen($value) > $room['length']) {
            $measure = $room['type'] === 'char' ? 'CHAR_LENGTH' : 'LENGTH';
            $stored = 'CONVERT(' . self::quote($value) . ' USING ' . self::charset($table, $column) . ')';
            if (self::rows("SELECT $measure($stored)")[0][0] > $room['length']) {
                throw new Refusal('too_long', "$table.$column");
            }
        }
    }

    private static function charset(string $table, string $column): string
    {
        static $known = [];
        return $known[$table][$column] ??= self::rows("SELECT CHARSET(MAX(`$column`)) FROM `$table` WHERE 0")[0][0];
    }

    /** A character that turns into "?" shifts every length after it, and text can then be read as an object. */
    private static function check_characters(string $table, string $column, string $value): void
    {
        // With the byte after it, which ends a character in Shift JIS, GBK and Big5.
        if (!preg_match_all('~[\x80-\xff]++[\x00-\x7f]?~', $value, $runs)) {
            return;
        }
        $charset = self::charset($table, $column);
        $survives = static function (string $text) use ($charset): bool {
            try {
                return self::rows('SELECT CONVERT(' . self::quote($text) . " USING $charset)")[0][0] === $text;
            } catch (Refusal $invalid) {
                return false;
            }
        };
        $runs = array_unique($runs[0]);
        if (!$survives(implode(' ', $runs))) {
            $lost = array_filter(array_slice($runs, -50), fn (string $run): bool => !$survives($run));
            throw new Refusal('unstorable', [$charset, substr((string) end($lost), 0, 40)]);
        }
    }

    /** All that the app judges the list of connections by. PHP logs in as WordPress does, so it sees them. */
    public static function connections(): ?array
    {
        global $wpdb;
        if (!$wpdb->dbh instanceof mysqli) {
            return null;
        }
        $queries = Rules::get('connection_queries');
        $looks = [self::rows($queries['processes'], ARRAY_A)];
        if (stripos($wpdb->dbh->server_info, 'MariaDB') === false) {
            usleep(20000);
            $looks[] = self::rows($queries['processes'], ARRAY_A);
        }
        return [
            'looks' => $looks,
            'greeted_as' => $wpdb->dbh->thread_id,
            'has_one_server' => !is_a($wpdb, 'hyperdb') && !is_a($wpdb, 'LudicrousDB'),
            'variables' => self::rows($queries['variables']),
            'status' => self::rows("SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'Aborted_clients')"),
            'created' => self::rows($queries['creation'])[0][0] ?? null,
        ];
    }

    public static function is_lock_used(string $name): bool
    {
        $is_ours = strpos($name, 'cronloupe') === 0 && !self::is_sqlite();
        return $is_ours && self::rows('SELECT IS_USED_LOCK(' . self::quote($name) . ')')[0][0] !== null;
    }
}
