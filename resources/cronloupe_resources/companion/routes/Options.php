<?php

namespace Cronloupe\Companion\Routes;

/** One site's options, or its network's. Read with SQL, past the cache. A row is its name, value and autoload. */
final class Options
{
    private const AUTOLOADED = ['yes', 'on', 'auto', 'auto-on'];
    private const MAX_ROWS = 20000;

    private string $table;
    private string $name = 'option_name';
    private string $value = 'option_value';
    private string $autoload = 'autoload';
    private string $scope = '1 = 1';
    private bool $is_shared;

    public function __construct(string $kind)
    {
        global $wpdb;
        $this->table = $wpdb->options;
        $this->is_shared = $kind === 'sitemeta' && is_multisite();
        if ($this->is_shared) {
            [$this->table, $this->name, $this->value] = [$wpdb->sitemeta, 'meta_key', 'meta_value'];
            [$this->autoload, $this->scope] = ["'no'", 'site_id = ' . (int) get_site()->network_id];
        }
    }

    /** The named rows, and those that are locks. `$patterns` are the user's own, and show only times. */
    public function fetch(array $names, array $patterns): array
    {
        $names = $this->readable($names);
        $likes = array_map(function (string $pattern): string {
            return "$this->name LIKE " . Database::quote(strtr($pattern, '*\\%', '%__'));
        }, [...Rules::get('lock_patterns'), '*lock*', ...array_slice($patterns, 0, 200)]);
        // Names are matched in the index first: reading every value takes twenty times as long.
        $found = array_column(Database::rows(
            "SELECT $this->name FROM $this->table WHERE $this->scope AND (" . implode(' OR ', $likes) . ')'
        ), 0);
        $is_short = "LENGTH($this->value) <= " . Rules::MAX_LOCK_BYTES;
        $locks = $found && $this->may_see_locks() ? $this->select($found, $is_short) : [];
        $locks = array_filter(array_map(static function (array $row) use ($patterns): ?array {
            [$name, $value, $autoload] = $row;
            $is_users_own = preg_match('~^([01]|[12]\d{9}(\.\d+)?)\z~', $value)
                && array_filter($patterns, fn (string $pattern): bool => Rules::matches($pattern, $name));
            $shown = $is_users_own ? $value : Rules::shown($name, $value);
            return $shown === null ? null : [$name, $shown, $autoload];
        }, $locks));
        return [...array_map(static function (array $row): array {
            if (in_array($row[0], Rules::get('update_checks'), true)) {
                $row[1] = substr((string) strstr($row[1], 'last_checked'), 0, 30);
            }
            return $row;
        }, $this->select($names)), ...array_values($locks)];
    }

    public function read(array $names): array
    {
        $settings = Rules::get('readable');
        $rows = $this->select($this->may_see_locks() ? $names : $this->readable(array_intersect($names, $settings)));
        foreach ($rows as [$name, $value]) {
            if (!in_array($name, $settings, true) && !Rules::is_lock($name, $value)) {
                throw new Refusal('option', $name);
            }
        }
        return $rows;
    }

    /** WP_Background_Process keeps its work in rows that are named like its lock. */
    public function batch_names(): array
    {
        $where = "$this->scope AND $this->name LIKE '%_batch_%'";
        $query = "SELECT $this->name FROM $this->table WHERE $where LIMIT 2000";
        return $this->may_see_locks() ? array_column(Database::rows($query), 0) : [];
    }

    /** Acts only if the row still holds the value of `$before`. Null stands for no row. */
    public function change(?array $before, ?array $after): bool
    {
        foreach (array_filter([$before, $after]) as [$name, $value]) {
            $is_crons = !$this->is_shared && in_array($name, Rules::get('writable'), true);
            if (!$is_crons && !($this->may_see_locks() && Rules::is_lock($name, $value))) {
                throw new Refusal('option', $name);
            }
        }
        // The server would cut another name short, perhaps to that of a setting.
        if ($after && $after[0] !== ($before[0] ?? null) && !preg_match('~^[!-\x7e]{1,191}\z~', $after[0])) {
            throw new Refusal('option', $after[0]);
        }
        $row = $before ? $this->current($before[0]) : null;
        if ($before && (!$row || $row['name'] !== $before[0] || $row['value'] !== $before[1])) {
            return false;
        }
        self::check_objects($before[1] ?? null, $after[1] ?? null);
        $pauses_code = fn (?array $row): bool => $row && $row[0] === 'wp_crontrol_paused'
            && isset(((array) @unserialize(trim($row[1]), ['allowed_classes' => false]))[Rules::PHP_EVENT]);
        if ($pauses_code($before) !== $pauses_code($after) && !Rules::may_handle_php_events()) {
            throw new Refusal('php_event_rights');
        }
        return $before === $after || $this->replace($row, $after);
    }

    public static function check_objects(?string $old, ?string $new): void
    {
        $prints = fn (?string $value): array => self::may_hold_object((string) $value)
            && !Rules::is_token_lock($value) ? [Seals::fingerprint($value)] : [];
        Seals::check('object', $prints($old), $prints($new));
    }

    /** Even inside a string, which the option's owner may unserialize in turn. `S` can spell one with escapes. */
    public static function may_hold_object(string $value): bool
    {
        return (bool) preg_match('~[OoCES]:[+-]?\d+:"~', $value);
    }

    /** The row that WordPress reads. Of two with one name that is the last autoloaded one, or else the first. */
    public function current(string $name, bool $to_replace = true): ?array
    {
        $current = null;
        $columns = "$this->name, $this->value, $this->autoload, "
            . ($to_replace ? Database::digest($this->value) : 'NULL AS digest');
        foreach (Database::rows("SELECT $columns FROM $this->table WHERE {$this->named($name)}") as $row) {
            if (!$current || in_array($row[2], self::AUTOLOADED, true)) {
                $current = ['name' => $row[0], 'value' => (string) $row[1], 'digest' => $row[3]];
            }
        }
        return $current;
    }

    /** `$row` is what `current` gave. False if another writer came between. */
    public function replace(?array $row, ?array $after): bool
    {
        $after && Database::check_storable($this->table, $this->value, $after[1]);
        try {
            if ($after && $after[0] !== ($row['name'] ?? null) && $this->current($after[0])) {
                return false;
            }
            return $row ? $this->alter($row, $after) : $this->insert(...$after);
        } catch (Refusal $refusal) {
            if ($refusal->reason === 'contention') {
                return false;
            }
            throw $refusal;
        }
    }

    private function alter(array $row, ?array $after): bool
    {
        $digest = Database::digest($this->value);
        $is_same = "{$this->named($row['name'])} AND $digest = " . Database::quote($row['digest']);
        if (!$after || $after[0] !== $row['name']) {
            // As delete_option does, where a name is there twice. The hidden row would take its place.
            $rows = Database::rows("SELECT $digest FROM $this->table WHERE {$this->named($row['name'])}");
            $hidden = array_diff(array_column($rows, 0), [$row['digest']]);
            if ($hidden && count($hidden) < count($rows)) {
                $is_hidden = "{$this->named($row['name'])} AND $digest IN " . Database::among($hidden);
                Database::change("DELETE FROM $this->table WHERE $is_hidden");
            }
        }
        if (!$after) {
            return (bool) Database::change("DELETE FROM $this->table WHERE $is_same");
        }
        $cells = "$this->name = " . Database::quote($after[0]) . ", $this->value = " . Database::quote($after[1]);
        return (bool) Database::change("UPDATE $this->table SET $cells WHERE $is_same");
    }

    private function insert(string $name, string $value, string $autoload): bool
    {
        $third = $this->is_shared ? ['site_id', (int) get_site()->network_id] : ['autoload', $autoload];
        $cells = Database::among([$name, $value, $third[1]]);
        Database::change("INSERT INTO $this->table ($this->name, $this->value, $third[0]) VALUES $cells");
        // Without a unique key two can insert at once. Whoever sees the other gives way.
        if (count(array_unique(array_column($this->select([$name]), 1))) > 1) {
            $is_ours = "{$this->named($name)} AND $this->value = " . Database::quote($value);
            Database::change("DELETE FROM $this->table WHERE $is_ours");
            return false;
        }
        return true;
    }

    private function select(array $names, string $condition = '1 = 1'): array
    {
        $where = "$this->scope AND $this->name IN " . Database::among($names) . " AND $condition";
        $columns = "$this->name, COALESCE($this->value, ''), $this->autoload";
        return Database::rows("SELECT $columns FROM $this->table WHERE $where LIMIT " . self::MAX_ROWS);
    }

    private function readable(array $names): array
    {
        if ($unknown = array_diff($names, Rules::get('readable'))) {
            throw new Refusal('unknown', reset($unknown));
        }
        return array_values($this->may_see_locks() ? $names : array_intersect($names, Rules::get('network_names')));
    }

    private function may_see_locks(): bool
    {
        return !$this->is_shared || Rules::may_handle_shared();
    }

    private function named(string $name): string
    {
        return "$this->scope AND $this->name = " . Database::quote($name);
    }
}
