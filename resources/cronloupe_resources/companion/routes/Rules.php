<?php

namespace Cronloupe\Companion\Routes;

/** Which options are cron's, and which are locks. The app wrote rules.json when it made this copy. */
final class Rules
{
    public const PHP_EVENT = 'crontrol_cron_job';
    public const MAX_LOCK_BYTES = 4096;

    private static ?array $rules = null;

    public static function get(string $name)
    {
        self::$rules ??= json_decode((string) file_get_contents(__DIR__ . '/rules.json'), true);
        return self::$rules[$name];
    }

    public static function is_lock(string $name, string $value): bool
    {
        $is_timeout = strpos($name, '_transient_timeout_') !== false && preg_match('~^\d+\z~', $value);
        // An API's credentials have a token and an expiry too.
        $is_token = strpos($value, '"acquired_at"') !== false && self::is_token_lock($value);
        return strlen($value) <= self::MAX_LOCK_BYTES && (self::is_lock_name($name)
            || (stripos($name, 'lock') !== false && ($is_timeout || $is_token)));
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
        foreach (self::get('lock_patterns') as $pattern) {
            if (self::matches($pattern, $name)) {
                return true;
            }
        }
        preg_match_all('~[A-Z]?[a-z]+|[A-Z]+(?![a-z])~', $name, $words);
        $words = array_map('strtolower', $words[0]);
        $at = array_search('lock', $words, true);
        return $at !== false && ($words[$at - 1] ?? '') !== 'last'
            && !array_intersect([$words[$at + 1] ?? '', end($words)], self::get('setting_words'))
            && !in_array(end($words), self::get('credential_words'), true);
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
