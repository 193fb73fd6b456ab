<?php

namespace Cronloupe\Companion;

/** The app's own patterns, so that the site masks and judges as the app does. */
final class Patterns
{
    private static ?array $all = null;

    /** Null if the app's file cannot be read. */
    public static function get(string $name)
    {
        self::$all ??= json_decode((string) @file_get_contents(__DIR__ . '/patterns.json'), true);
        return self::$all[$name] ?? null;
    }

    /** Returns those of the texts that a pattern finds. */
    public static function found(string $name, array $texts): array
    {
        return ($pattern = self::get($name)) ? preg_grep("\1$pattern\1", $texts) : [];
    }
}
