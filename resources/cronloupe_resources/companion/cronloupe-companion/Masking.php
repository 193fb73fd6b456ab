<?php

namespace Cronloupe\Companion;

/** Takes secrets, and the job's arguments, out of a message before it is stored. */
final class Masking
{
    private const STARS = '****';
    private const SHORTEST_ARGUMENT = 6;
    private const MOST_ARGUMENTS = 10000;

    public static function apply(string $message, array $args): string
    {
        if (!($patterns = Patterns::get('patterns'))) {
            return self::STARS;
        }
        $secrets = [...cronloupe_companion_site_secrets(), ...self::texts($args)];
        $message = cronloupe_companion_without($message, $secrets);
        $spans = [];
        foreach ($patterns as $pattern) {
            $flags = PREG_SET_ORDER | PREG_OFFSET_CAPTURE;
            if (preg_match_all("\1$pattern\1s", strtolower($message), $matches, $flags) === false) {
                return self::STARS;
            }
            array_push($spans, ...array_filter(array_map([self::class, 'span'], $matches)));
        }
        return cronloupe_companion_starred($message, $spans);
    }

    private static function span(array $match): ?array
    {
        [$text, $start] = $match['secret'] ?? ['', 0];
        if ($text === '') {
            [$text, $start] = $match['quoted'] ?? ['', 0];
        } elseif (($match['sign'][0] ?? '') === ':') {
            $harmless = Patterns::get(preg_match('~^(pass|pwd)~', $match[0][0]) ? 'no_password' : 'prose');
            $text = preg_match("\1^(?:$harmless)$\1", $text) ? '' : $text;
        }
        return $text === '' ? null : [$start, $start + strlen($text)];
    }

    /** Each text among the arguments, however deep. */
    private static function texts(array $args): array
    {
        $waiting = array_values($args);
        $texts = [];
        for ($index = 0; $index < min(count($waiting), self::MOST_ARGUMENTS); $index++) {
            $value = $waiting[$index];
            if (is_array($value) || is_object($value)) {
                $room = max(self::MOST_ARGUMENTS - count($waiting), 0);
                array_push($waiting, ...array_values(array_slice((array) $value, 0, $room)));
            } elseif (is_string($value) && strlen($value) >= self::SHORTEST_ARGUMENT) {
                $texts[] = $value;
            }
        }
        return $texts;
    }
}
