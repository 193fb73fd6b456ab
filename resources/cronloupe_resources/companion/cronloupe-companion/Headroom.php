<?php

namespace Cronloupe\Companion;

/** Finds the memory with which to record a job that has used up all of it. */
final class Headroom
{
    private const RESERVE_BYTES = 256 * 1024;
    private const NEEDED_BYTES = 16 * 1024 * 1024;

    private static ?string $reserve = null;
    /** The level of our output buffer, or 0. */
    private static int $buffer = 0;

    public static function set_aside(): void
    {
        self::$reserve = str_repeat(' ', self::RESERVE_BYTES);
    }

    public static function free_reserve(): void
    {
        self::$reserve = null;
    }

    /** Runs $work, under a higher limit if the usual one is near. */
    public static function spend(callable $work): void
    {
        $usual = self::raise_limit(self::NEEDED_BYTES);
        $work();
        $usual && quietly(fn () => ini_set('memory_limit', $usual));
    }

    /**
     * WordPress's own shutdown function comes first, and if that runs out of memory too, PHP skips ours.
     * The only code that PHP runs sooner is the handler of an output buffer, which it discards as it
     * reports the error. A job can see a buffer, so it gets this one only after a run has been lost.
     */
    public static function add_buffer(): void
    {
        if (self::$buffer) {
            return;
        }
        ob_start(static function (string $output, int $phase): string {
            if ($phase & PHP_OUTPUT_HANDLER_FINAL && $phase & PHP_OUTPUT_HANDLER_CLEAN) {
                self::raise_limit(self::NEEDED_BYTES / 8);
            }
            self::$buffer = $phase & PHP_OUTPUT_HANDLER_FINAL ? 0 : self::$buffer;
            return $output;
        }, 1);
        self::$buffer = ob_get_level();
    }

    public static function remove_buffer(): void
    {
        self::$buffer && self::$buffer === ob_get_level() && ob_end_flush();
    }

    /** Returns the usual limit if less than $least_free was left of it, and it has been raised. */
    private static function raise_limit(int $least_free): ?string
    {
        $limit = wp_convert_hr_to_bytes((string) ini_get('memory_limit'));
        $used = memory_get_usage(true);
        $is_near = $limit > 0 && $limit - $used < $least_free && function_exists('ini_set');
        return ($is_near ? ini_set('memory_limit', (string) ($used + self::NEEDED_BYTES)) : null) ?: null;
    }
}
