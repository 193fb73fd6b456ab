<?php

namespace Cronloupe\Companion\Routes;

/**
 * Lets an undo put back what could not be written anew, such as an object.
 *
 * Whoever removes such a thing gets a seal for its fingerprint, which proves that this site held it.
 */
final class Seals
{
    /** By fingerprint. */
    public static array $shown = [];
    public static array $issued = [];

    /** Refuses what is in `$after` alone and has no seal, and seals what is in `$before` alone. */
    public static function check(string $reason, array $before, array $after): void
    {
        $wanted = array_filter(array_diff($after, $before), static function (string $print): bool {
            return !is_string(self::$shown[$print] ?? null) || !hash_equals(self::seal($print), self::$shown[$print]);
        });
        if ($wanted) {
            throw new Refusal($reason, array_values(array_unique($wanted)));
        }
        foreach (array_diff($before, $after) as $print) {
            self::$issued[$print] = self::seal($print);
        }
    }

    public static function fingerprint(string ...$parts): string
    {
        return 'f' . substr(hash('sha256', serialize($parts)), 0, 40);
    }

    private static function seal(string $print): string
    {
        $text = 'cronloupe-seal|' . get_current_blog_id() . "|$print";
        return substr(hash_hmac('sha256', $text, wp_salt('auth')), 0, 40);
    }
}
