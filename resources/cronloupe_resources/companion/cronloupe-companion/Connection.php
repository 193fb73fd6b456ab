<?php

namespace Cronloupe\Companion;

use mysqli;
use mysqli_result;

/**
 * The companion's way to the database. It never throws, and waits for a lock for one second at most.
 *
 * It has a connection of its own, so a job's transactions, locks and session are not ours. It shares
 * WordPress's only where that is not to be had: on SQLite, with HyperDB, or where connections are scarce.
 */
final class Connection
{
    private const SET_WAITS = 'SET lock_wait_timeout = %d, innodb_lock_wait_timeout = %d';
    private const SCARCE_CONNECTIONS = 10;
    private const STALL_SECONDS = 0.5;
    private const REST_SECONDS = 60;
    /** What a job can read from $wpdb about its own last query. */
    private const TRACES = [
        'insert_id', 'last_error', 'last_query', 'last_result', 'num_queries', 'num_rows', 'rows_affected',
    ];

    private static ?bool $is_shared = null;
    private static ?mysqli $own = null;
    private static string $lock = '';
    private static int $process = 0;
    private static int $stalls = 0;
    private static float $rests_until = 0.0;

    /** Each row by column name, or null if the statement failed. */
    public static function rows(string $statement): ?array
    {
        return self::run($statement)['rows'] ?? null;
    }

    /** The first cell of the first row, if there is one. */
    public static function value(string $statement): ?string
    {
        $row = self::rows($statement)[0] ?? [null];
        return reset($row);
    }

    /** How many rows were changed, or null if the statement failed. */
    public static function change(string $statement): ?int
    {
        return self::run($statement)['changed'] ?? null;
    }

    /** The new row's id, 0 in a table without ids, or null if the statement failed. */
    public static function insert(string $table, array $row): ?int
    {
        $values = implode(', ', array_map([self::class, 'literal'], $row));
        return self::run("INSERT INTO $table (" . implode(', ', array_keys($row)) . ") VALUES ($values)")['id'] ?? null;
    }

    /** As in "a = 1, b = 'x'". */
    public static function pairs(array $row, string $separator): string
    {
        $pair = fn (string $column): string => "$column = " . self::literal($row[$column]);
        return implode($separator, array_map($pair, array_keys($row)));
    }

    /**
     * The name of a lock that the server frees when this process ends, however it ends. It tells a job
     * that runs from one that was killed. It is empty on a shared connection, which a job may close.
     */
    public static function process_lock(): string
    {
        self::is_shared();
        return self::$lock;
    }

    /** A lock's name starts with its server's mark, since no other server of a cluster knows of it. */
    public static function is_of_this_server(string $lock): bool
    {
        return self::$lock !== '' && strncmp($lock, self::$lock, strlen('cronloupe-run-12345678')) === 0;
    }

    public static function is_shared(): bool
    {
        global $wpdb;
        if (self::$is_shared === null) {
            self::$process = self::process_id();
            // HyperDB chooses among several servers, and the bridge's look drops writes in a filter.
            $is_plain = $wpdb->dbh instanceof mysqli && !method_exists($wpdb, 'add_database')
                && !has_filter('query', ['Cronloupe_Look', 'drop_write']);
            self::$own = $is_plain ? quietly([self::class, 'connect']) : null;
            self::$is_shared = !self::$own;
        }
        return self::$is_shared;
    }

    /** Runs $work, which may use $wpdb, with short waits, and then leaves $wpdb and its session as they were. */
    public static function borrow(callable $work)
    {
        global $wpdb;
        $traces = array_intersect_key(get_object_vars($wpdb), array_flip(self::TRACES));
        $was_suppressing = $wpdb->suppress_errors();
        $usual = null;
        $result = quietly(static function () use ($wpdb, $work, &$usual) {
            // This throws if the job has left the connection unusable, where $wpdb would end the process.
            if ($wpdb->dbh instanceof mysqli) {
                $usual = $wpdb->dbh->query('SELECT @@lock_wait_timeout, @@innodb_lock_wait_timeout')->fetch_row();
                $wpdb->dbh->query(self::short_waits());
            }
            return $work();
        });
        $usual && quietly(fn () => $wpdb->dbh->query(vsprintf(self::SET_WAITS, $usual)));
        $wpdb->suppress_errors($was_suppressing);
        foreach ($traces as $name => $value) {
            $wpdb->$name = $value;
        }
        return $result;
    }

    /**
     * Does early what the end of the process is about to do to the locks that a job has left. Unless PHP has
     * died, destructors are still to run and may commit, so the job's transaction is left as it is.
     */
    public static function release_job_locks(bool $has_php_died): void
    {
        $link = $GLOBALS['wpdb']->dbh;
        $link instanceof mysqli && quietly(static function () use ($link, $has_php_died): void {
            // With autocommit off, UNLOCK TABLES would commit.
            if ($has_php_died ? $link->rollback() : $link->query('SELECT @@autocommit')->fetch_row()[0]) {
                $link->query('UNLOCK TABLES');
            }
        });
        self::$rests_until = 0.0;
    }

    /** Whether this is a child that a job has forked. Its end is not the job's, and the connection is not its. */
    public static function is_forked(): bool
    {
        return self::$is_shared !== null && self::$process !== self::process_id();
    }

    /**
     * Text is stored as ASCII, with other bytes as %XX, so no charset can alter or refuse it.
     *
     * @param int|float|string|array|null $value
     */
    public static function literal($value): string
    {
        if (is_array($value)) {
            $flags = JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES | JSON_PARTIAL_OUTPUT_ON_ERROR;
            return $value ? "'" . self::escaped((string) json_encode($value, $flags)) . "'" : 'NULL';
        }
        if (is_string($value)) {
            return "'" . substr(self::escaped($value), 0, 255) . "'";
        }
        return is_float($value) ? sprintf('%.6F', $value) : (string) ($value ?? 'NULL');
    }

    public static function connect(): ?mysqli
    {
        global $wpdb;
        [$host, $port, $socket, $is_ipv6] = $wpdb->parse_db_host($wpdb->dbhost) ?: [$wpdb->dbhost, null, null, false];
        $link = mysqli_init();
        $link->options(MYSQLI_OPT_CONNECT_TIMEOUT, 1);
        $link->options(MYSQLI_OPT_READ_TIMEOUT, 2);
        $host = $is_ipv6 && extension_loaded('mysqlnd') ? "[$host]" : $host;
        $flags = defined('MYSQL_CLIENT_FLAGS') ? MYSQL_CLIENT_FLAGS : 0;
        if (!$link->real_connect($host, $wpdb->dbuser, $wpdb->dbpassword, $wpdb->dbname, $port, $socket, $flags)) {
            return null;
        }
        // A server that closed this idle connection during a long job would free the process lock too.
        $link->query(self::short_waits() . ", autocommit = 1, sql_mode = '', wait_timeout = 28800");
        [$most, $server] = $link->query('SELECT @@max_user_connections, ' . Place::SERVER)->fetch_row();
        if ($most > 0 && $most < self::SCARCE_CONNECTIONS) {
            return null;
        }
        $name = self::$lock ?: 'cronloupe-run-' . substr($server, 0, 8) . bin2hex(random_bytes(12));
        // Some clusters have no named locks.
        self::$lock = quietly(fn () => $link->query("SELECT GET_LOCK('$name', 0)")->fetch_row()[0]) ? $name : '';
        return $link;
    }

    private static function run(string $statement): ?array
    {
        $began = microtime(true);
        if ($began < self::$rests_until || self::is_forked()) {
            return null;
        }
        $outcome = self::is_shared() ? self::run_shared($statement) : self::run_own($statement);
        if (!$outcome && microtime(true) - $began > self::STALL_SECONDS) {
            // After a second stall, the record is given up for now.
            self::$rests_until = self::$stalls++ ? microtime(true) + self::REST_SECONDS : 0.0;
            self::$own && quietly(fn () => self::$own->query(self::short_waits()));
        }
        return $outcome;
    }

    /** After one stall MariaDB is told not to wait at all. MySQL takes that for its shortest wait, a second. */
    private static function short_waits(): string
    {
        return vsprintf(self::SET_WAITS, self::$stalls ? [0, 0] : [1, 1]);
    }

    private static function run_own(string $statement, bool $may_reconnect = true): ?array
    {
        $began = microtime(true);
        $link = self::$own ??= quietly([self::class, 'connect']);
        $result = $link ? quietly(fn () => $link->query($statement)) : null;
        if ($result) {
            $rows = [];
            while ($result instanceof mysqli_result && $row = $result->fetch_assoc()) {
                $rows[] = $row;
            }
            return ['rows' => $rows, 'changed' => (int) $link->affected_rows, 'id' => (int) $link->insert_id];
        }
        if (!$link || quietly(fn () => $link->query('DO 0'))) {
            return null;
        }
        // The connection is gone. A statement that timed out may still be carried out, so it is not repeated.
        self::$own = null;
        $was_gone_before = microtime(true) - $began < self::STALL_SECONDS;
        return $may_reconnect && $was_gone_before ? self::run_own($statement, false) : null;
    }

    private static function run_shared(string $statement): ?array
    {
        global $wpdb;
        return self::borrow(static function () use ($wpdb, $statement): ?array {
            $changed = $wpdb->query($statement);
            $rows = array_map('get_object_vars', (array) $wpdb->last_result);
            $outcome = ['rows' => $rows, 'changed' => (int) $changed, 'id' => (int) $wpdb->insert_id];
            return $changed === false ? null : $outcome;
        });
    }

    /** Leaves no character that SQL, in any mode or dialect, would read as more than text. */
    private static function escaped(string $text): string
    {
        $encode = fn (array $match): string => sprintf('%%%02X', ord($match[0]));
        return (string) preg_replace_callback('~[^ -\x7e]|[%\'\\\\]~', $encode, $text);
    }

    private static function process_id(): int
    {
        return function_exists('getmypid') ? (int) getmypid() : 0;
    }
}
