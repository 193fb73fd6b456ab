<?php

namespace Cronloupe\Companion\Routes;

/** Which options are cron's, and which are locks. The app wrote rules.json when it made this copy. */
final class Rules
{
    public const PHP_EVENT = 'crontrol_cron_job';
    public const MAX_LOCK_BYTES = 4096;

    /** Stands for the value of a row that is only named like a lock. */
    public const WITHHELD = '(withheld)';
    /** A flag, an emptied row, or a time: alone, after an id or as a date. */
    private const LOCK_VALUE = '~^(?:[01]?|yes|no|on|off|true|false|null|(?:un)?locked|0:0|\[]|\{}|[bi]:[01];|N;'
        . '|(?:a|O:8:"stdClass"):0:\{}|(?:[\w.-]+[ |:])?[12]\d{9}(?:\.\d+)?|20\d\d-\d\d-\d\d[ T][\d:.+Z-]+)\z~i';

    private static ?array $rules = null;

    public static function get(string $name)
    {
        self::$rules ??= json_decode((string) file_get_contents(__DIR__ . '/rules.json'), true);
        return self::$rules[$name];
    }

    /** Whether a row may be shown whole, and changed. A setting can have a lock's name, but seldom its value. */
    public static function is_lock(string $name, string $value): bool
    {
        if (strlen($value) > self::MAX_LOCK_BYTES) {
            return false;
        }
        $is_timeout = strpos($name, '_transient_timeout_') !== false && preg_match('~^\d+\z~', $value);
        // An API's credentials have a token and an expiry too.
        $is_token = strpos($value, '"acquired_at"') !== false && self::is_token_lock($value);
        return self::is_listed($name, false)
            || (self::is_lock_name($name) && (preg_match(self::LOCK_VALUE, $value) || self::is_token_lock($value)))
            || (in_array('lock', self::words($name), true) && ($is_timeout || $is_token));
    }

    /** What the app gets to see of a row's value. Null: not even that the row is there. */
    public static function shown(string $name, string $value): ?string
    {
        return self::is_lock($name, $value) ? $value : (self::is_lock_name($name) ? self::WITHHELD : null);
    }

    /** A token and its times, and nothing else. Plugins keep these in a stdClass, which has no code. */
    public static function is_token_lock(string $value): bool
    {
        $inside = preg_replace('~^O:8:"stdClass"~', 'a', $value);
        if (Options::may_hold_object($inside)) {
            return false;
        }
        $members = (array) (json_decode($value) ?? @unserialize($inside, ['allowed_classes' => false]));
        return isset($members['token']) && $members === array_filter($members, 'is_scalar')
            && !array_diff(array_keys($members), ['token', 'acquired_at', 'expires_at']);
    }

    public static function is_lock_name(string $name): bool
    {
        $words = self::words($name);
        $at = array_search('lock', $words, true);
        return self::is_listed($name, true) || ($at !== false && ($words[$at - 1] ?? '') !== 'last'
            && !array_intersect([$words[$at + 1] ?? '', end($words)], self::get('setting_words'))
            && !in_array(end($words), self::get('credential_words'), true));
    }

    /** A loose pattern, which starts with *, fits the rows of any plugin. */
    private static function is_listed(string $name, bool $or_loosely): bool
    {
        foreach (self::get('lock_patterns') as $pattern) {
            $counts = $or_loosely || !preg_match('~^(_(site_)?transient_)?\*~', $pattern);
            if ($counts && self::matches($pattern, $name)) {
                return true;
            }
        }
        return false;
    }

    private static function words(string $name): array
    {
        preg_match_all('~[A-Z]?[a-z]+|[A-Z]+(?![a-z])~', $name, $words);
        return array_map('strtolower', $words[0]);
    }

    public static function matches(string $pattern, string $name): bool
    {
        return (bool) preg_match('~^' . str_replace('\*', '.*', preg_quote($pattern, '~')) . '\z~s', $name);
    }

    /** As WP Crontrol decides who may touch an event that runs code. */
    public static function may_handle_php_events(): bool
    {
        $is_forbidden = defined('CRONTROL_DISALLOW_PHP_EVENTS') && CRONTROL_DISALLOW_PHP_EVENTS;
        return !$is_forbidden && current_user_can('edit_files');
    }

    /** What all sites of a network share is its own administrator's. */
    public static function may_handle_shared(): bool
    {
        return !is_multisite() || current_user_can('manage_network_options');
    }
}
