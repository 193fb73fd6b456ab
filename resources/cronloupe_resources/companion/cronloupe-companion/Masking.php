<?php

namespace Cronloupe\Companion;

/** Takes secrets, and the job's arguments, out of a message before it is stored. */
final class Masking
{
    private const STARS = '****';
    private const SHORTEST_VALUE = 6;
    private const MOST_VALUES = 10000;
    /** So much of a value's start is enough to know it by, as where a message has cut it short. */
    private const TELLING_BYTES = 15;
    private const CONSTANTS = '~PASSWORD|SECRET|TOKEN|_KEY$|_SALT$~';

    /** The app's own patterns, for lower-case text. */
    private static ?array $rules = null;

    public static function apply(string $message, array $args): string
    {
        self::$rules ??= json_decode((string) @file_get_contents(__DIR__ . '/masking.json'), true);
        if (!self::$rules) {
            return self::STARS;
        }
        $lower = strtolower($message);
        $spans = [];
        foreach (self::$rules['patterns'] as $pattern) {
            $flags = PREG_SET_ORDER | PREG_OFFSET_CAPTURE;
            if (preg_match_all("\1$pattern\1s", $lower, $matches, $flags) === false) {
                return self::STARS;
            }
            array_push($spans, ...array_filter(array_map([self::class, 'span'], $matches)));
        }
        foreach (self::known_values($args, max(strlen($message), self::TELLING_BYTES)) as $value) {
            $start = substr($value, 0, self::TELLING_BYTES);
            for ($at = 0; ($at = strpos($message, $start, $at)) !== false; $at = $end) {
                // XOR gives NUL for as long as the two agree.
                $end = $at + strspn(substr($message, $at) ^ $value, "\0");
                $spans[] = [$at, $end];
            }
        }
        sort($spans);
        $masked = '';
        $done = 0;
        foreach ($spans as [$start, $end]) {
            if ($start > $done || $masked === '') {
                $masked .= substr($message, $done, $start - $done) . self::STARS;
            }
            $done = max($done, $end);
        }
        return $masked . substr($message, $done);
    }

    private static function span(array $match): ?array
    {
        [$text, $start] = $match['secret'] ?? ['', 0];
        if ($text === '') {
            [$text, $start] = $match['quoted'] ?? ['', 0];
        } elseif (($match['sign'][0] ?? '') === ':') {
            $harmless = self::$rules[preg_match('~^(pass|pwd)~', $match[0][0]) ? 'no_password' : 'prose'];
            $text = preg_match("\1^(?:$harmless)$\1", $text) ? '' : $text;
        }
        return $text === '' ? null : [$start, $start + strlen($text)];
    }

    /** Each text among the arguments and the site's keys, in the spellings that a message may have. */
    private static function known_values(array $args, int $length): array
    {
        $constants = get_defined_constants(true)['user'];
        $keys = array_intersect_key($constants, array_flip(preg_grep(self::CONSTANTS, array_keys($constants))));
        $waiting = [...array_values($keys), ...array_values($args)];
        $values = [];
        for ($index = 0; $index < min(count($waiting), self::MOST_VALUES); $index++) {
            $value = $waiting[$index];
            if (is_array($value) || is_object($value)) {
                $room = max(self::MOST_VALUES - count($waiting), 0);
                array_push($waiting, ...array_values(array_slice((array) $value, 0, $room)));
            } elseif (is_string($value) && strlen($value) >= self::SHORTEST_VALUE) {
                $value = substr($value, 0, $length);
                $in_json = substr((string) json_encode($value, JSON_INVALID_UTF8_IGNORE), 1, -1) ?: $value;
                array_push($values, $value, rawurlencode($value), urlencode($value), $in_json);
            }
        }
        return array_unique($values);
    }
}
