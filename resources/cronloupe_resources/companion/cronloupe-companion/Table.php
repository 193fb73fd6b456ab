<?php

namespace Cronloupe\Companion;

use mysqli;
use Throwable;
use wpdb;

/**
 * The record of runs, one table for a whole network. No failure of it reaches a job.
 *
 * Text is stored as ASCII, with other bytes as %XX, so no charset can alter or refuse it.
 */
final class Table
{
    private const KEEP_DAYS = 30;
    private const KEEP_ROWS = 100000;
    private const PRUNE_EVERY = 200;
    private const COLUMNS = "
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

    private string $name;
    private ?wpdb $own_connection = null;
    private bool $is_in_transaction = false;
    private bool $is_session_altered = false;
    private bool $has_tried_creating = false;
    private int $inserts = 0;
    private int $locked_connection = 0;
    private string $process_lock = '';

    public function __construct()
    {
        $this->name = $GLOBALS['wpdb']->base_prefix . 'cronloupe_runs';
    }

    public function create(): bool
    {
        // A run that outlasts the plugin's removal must not bring the table back.
        clearstatcache();
        $definition = '(' . self::COLUMNS . ') DEFAULT CHARSET=ascii COLLATE=ascii_bin';
        return is_file(CRONLOUPE_COMPANION) && $this->query("CREATE TABLE IF NOT EXISTS `$this->name` $definition");
    }

    /** The new row's id, or 0. */
    public function insert(array $row): int
    {
        $row['process_lock'] = $this->process_lock();
        $columns = implode(', ', array_keys($row));
        $values = implode(', ', array_map([self::class, 'literal'], $row));
        $statement = "INSERT INTO `$this->name` ($columns) VALUES ($values)";
        $is_written = $this->query($statement);
        if (!$is_written && !$this->has_tried_creating) {
            $this->has_tried_creating = true;
            $is_written = $this->create() && $this->query($statement);
        }
        $id = $is_written ? (int) $this->connection()->insert_id : 0;
        if ($this->inserts++ % self::PRUNE_EVERY === 0) {
            $this->prune();
        }
        return $id;
    }

    public function update(int $id, array $row): void
    {
        $pairs = array_map(fn ($column) => "$column = " . self::literal($row[$column]), array_keys($row));
        $id && $this->query("UPDATE `$this->name` SET " . implode(', ', $pairs) . " WHERE id = $id");
    }

    /** A filter of `query`. A job's rollback, or its table locks, would take our writes with them. */
    public function watch_session($query)
    {
        $pattern = '~^\s*(?:(START\s+TRANSACTION|BEGIN)|(LOCK\s+TABLE|SET\b.{0,40}autocommit)'
            . '|(?:COMMIT|ROLLBACK)[\s;]*$)~i';
        if (is_string($query) && preg_match($pattern, $query, $match)) {
            $this->is_in_transaction = !empty($match[1]);
            $this->is_session_altered = $this->is_session_altered || isset($match[2]);
        }
        return $query;
    }

    private function prune(): void
    {
        $days = defined('CRONLOUPE_KEEP_DAYS') ? (float) CRONLOUPE_KEEP_DAYS : self::KEEP_DAYS;
        $rows = defined('CRONLOUPE_KEEP_ROWS') ? (int) CRONLOUPE_KEEP_ROWS : self::KEEP_ROWS;
        $since = (int) (time() - $days * DAY_IN_SECONDS);
        $is_read = $this->query(
            "SELECT (SELECT MIN(id) FROM `$this->name`) AS oldest, (SELECT MAX(id) FROM `$this->name`) AS newest,"
            . " (SELECT id FROM `$this->name` WHERE started >= $since ORDER BY id LIMIT 1) AS recent"
        );
        $ids = $is_read ? $this->connection()->last_result[0] ?? null : null;
        if ($ids && $ids->newest) {
            $first_kept = max((int) ($ids->recent ?? $ids->newest + 1), $ids->newest - max($rows, 1) + 1);
            $first_kept > $ids->oldest && $this->query("DELETE FROM `$this->name` WHERE id < $first_kept");
        }
    }

    /**
     * The name of a lock that the server frees when this process ends, however it ends. It tells a
     * job that runs from one that was killed. Empty where the server has no named locks.
     */
    private function process_lock(): string
    {
        global $wpdb;
        try {
            $connection = $wpdb->dbh instanceof mysqli ? (int) @$wpdb->dbh->thread_id : 0;
        } catch (Throwable $closed) {
            $connection = 0;
        }
        if ($connection !== $this->locked_connection) {
            $this->locked_connection = $connection;
            $name = 'cronloupe-run-' . md5(uniqid("$connection", true));
            // A server that closed the idle connection of a long job would free the lock too.
            $statement = "SET @cronloupe = GET_LOCK('$name', 0), SESSION wait_timeout = 28800";
            $this->process_lock = $connection && $this->query($statement, $wpdb) ? $name : '';
        }
        return $this->process_lock;
    }

    private function query(string $statement, ?wpdb $connection = null): bool
    {
        $connection ??= $this->connection();
        $was_suppressing = $connection->suppress_errors();
        try {
            return $connection->query($statement) !== false;
        } catch (Throwable $failure) {
            return false;
        } finally {
            $connection->suppress_errors($was_suppressing);
        }
    }

    private function connection(): wpdb
    {
        global $wpdb;
        $is_busy = ($this->is_in_transaction || $this->is_session_altered) && $wpdb->dbh instanceof mysqli;
        $was_closed = $this->process_lock && !$wpdb->dbh;
        if (!$is_busy && !$was_closed) {
            return $wpdb;
        }
        $login = [$wpdb->dbuser, $wpdb->dbpassword, $wpdb->dbname, $wpdb->dbhost];
        return $this->own_connection ??= new class (...$login) extends wpdb {
            // WordPress ends the process when it cannot connect.
            public function db_connect($allow_bail = true)
            {
                return @parent::db_connect(false);
            }

            public function check_connection($allow_bail = true)
            {
                return $this->db_connect();
            }

            public function bail($message, $error_code = '500')
            {
                return false;
            }
        };
    }

    /** @param int|float|string|array|null $value */
    private static function literal($value): string
    {
        if (is_array($value)) {
            // JSON escapes all that is not ASCII by itself.
            $json = json_encode($value, JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES);
            return $value ? "'" . self::escaped((string) $json) . "'" : 'NULL';
        }
        if (is_string($value)) {
            return "'" . substr(self::escaped($value), 0, 255) . "'";
        }
        return is_float($value) ? sprintf('%.6F', $value) : (string) ($value ?? 'NULL');
    }

    /** Leaves no character that SQL, in any mode or dialect, would read as more than text. */
    private static function escaped(string $text): string
    {
        $encode = fn (array $match): string => sprintf('%%%02X', ord($match[0]));
        return (string) preg_replace_callback('~[^ -\x7e]|[%\'\\\\]~', $encode, $text);
    }
}
