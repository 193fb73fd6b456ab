<?php

namespace Cronloupe\Companion;

/**
 * The options by which the app asks for alerts, and those in which the site keeps track of them.
 *
 * They are read and written in SQL, because an object cache may have an old copy, and two processes
 * that check at once must not both send.
 */
final class AlertOptions
{
    private const STATE = 'cronloupe_alert_state';
    private const NEXT_CHECK = 'cronloupe_next_check';

    public array $alerts;
    /** By hook. */
    public array $expected;
    public array $snoozes;
    public array $state;
    private array $stored;

    /** Null if the options cannot be read. */
    public static function read(): ?self
    {
        $rows = Connection::rows(
            "SELECT option_name, option_value FROM `{$GLOBALS['wpdb']->options}` WHERE option_name IN"
            . " ('cronloupe_alerts', 'cronloupe_expectations', 'cronloupe_snoozes', '" . self::STATE . "', '"
            . self::NEXT_CHECK . "')"
        );
        return $rows === null ? null : new self(array_column($rows, 'option_value', 'option_name'));
    }

    private function __construct(array $stored)
    {
        $this->stored = $stored;
        $decoded = array_map(fn (string $text): array => (array) json_decode($text, true), $stored);
        $this->alerts = $decoded['cronloupe_alerts'] ?? [];
        $is_rule = fn ($rule): bool => is_int($rule['every'] ?? null) && $rule['every'] > 0;
        $this->expected = array_filter((array) ($decoded['cronloupe_expectations']['jobs'] ?? []), $is_rule);
        $this->snoozes = array_filter((array) ($decoded['cronloupe_snoozes']['problems'] ?? []), 'is_array');
        $this->state = ($decoded[self::STATE] ?? []) + ['problems' => [], 'messages' => [], 'pings' => []];
    }

    /** The app stores each URL in hex. Empty where there is none. */
    public static function url(array $settings, string $name): string
    {
        return (string) hex2bin((string) ($settings[$name] ?? ''));
    }

    /** Returns false if another process has saved the state since it was read, or if it cannot be written. */
    public function save_state(): bool
    {
        $json = json_encode($this->state, JSON_INVALID_UTF8_SUBSTITUTE | JSON_HEX_APOS | JSON_UNESCAPED_SLASHES);
        return $this->swap(self::STATE, (string) $json, 'no');
    }

    public function next_check(): string
    {
        return $this->stored[self::NEXT_CHECK] ?? '';
    }

    /** Sets the time from which a page view looks at the deadlines. Returns false if another process just did. */
    public function set_next_check(?string $value): bool
    {
        $was_set = $this->swap(self::NEXT_CHECK, $value, 'yes');
        $this->drop_outdated_cache();
        return $was_set;
    }

    /** Page views take the time of the next check from the object cache. */
    public function drop_outdated_cache(): void
    {
        $cached = wp_cache_get('alloptions', 'options');
        if (is_array($cached) && (string) ($cached[self::NEXT_CHECK] ?? '') !== $this->next_check()) {
            wp_cache_delete('alloptions', 'options');
        }
    }

    private function swap(string $name, ?string $value, string $autoload): bool
    {
        $before = $this->stored[$name] ?? null;
        if ($value === $before) {
            return true;
        }
        $table = "`{$GLOBALS['wpdb']->options}`";
        // The value is ASCII without apostrophes, so only its backslashes need escaping.
        $literal = "'" . str_replace('\\', '\\\\', (string) $value) . "'";
        $bytes = strtoupper(bin2hex((string) $before));
        $unchanged = "WHERE option_name = '$name' AND HEX(option_value) = '$bytes'";
        if ($before === null) {
            $statement = "INSERT INTO $table (option_name, option_value, autoload)"
                . " VALUES ('$name', $literal, '$autoload')";
        } else {
            $statement = ($value === null ? "DELETE FROM $table" : "UPDATE $table SET option_value = $literal")
                . " $unchanged";
        }
        $is_swapped = (bool) Connection::change($statement);
        $this->stored[$name] = $is_swapped ? $value : $before;
        return $is_swapped;
    }
}
