<?php

namespace Cronloupe\Companion\Routes;

/**
 * Replies as the bridge does, whose files call this class in its place: in lines that start with the
 * request's own mark. So neither a notice nor a cached page can pass for a reply.
 */
final class Channel
{
    /** Called with the cause when PHP ends before the command has answered. */
    public static $on_death;
    private static string $mark;
    private static string $unsent = '';
    private static int $buffers = 0;
    private static bool $answered = false;
    private static ?string $last_words = null;

    public static function open(string $mark, int $protocol): void
    {
        self::$mark = $mark;
        ignore_user_abort(true);
        if (!headers_sent()) {
            // A buffer that compresses would end its stream when it is flushed, before any reply.
            while (ob_get_level() && @ob_end_clean()) {
                continue;
            }
            nocache_headers();
            header('Content-Type: text/plain; charset=us-ascii');
            header('X-Accel-Buffering: no');
        }
        foreach (['', '_ajax', '_json', '_jsonp', '_xml'] as $kind) {
            add_filter("wp_die{$kind}_handler", fn () => [self::class, 'wp_die'], PHP_INT_MAX);
        }
        register_shutdown_function([self::class, 'shut_down']);
        self::flush();
        self::send('hello', ['protocol' => $protocol]);
    }

    /** False when nobody is listening any more. */
    public static function send(string $type, array $fields = []): bool
    {
        self::$unsent .= self::$mark . base64_encode(serialize(['type' => $type] + $fields)) . "\n";
        // A job's own buffer may be on its way into a mail.
        if (ob_get_level() <= self::$buffers) {
            self::flush();
        }
        return !connection_aborted();
    }

    public static function answer($value): void
    {
        self::$answered = true;
        self::flush();
        self::send('answer', ['value' => $value, 'now' => microtime(true), 'has_cache' => self::uses_cache()]);
    }

    public static function flush(): void
    {
        while (ob_get_level() && @ob_end_flush()) {
            continue;
        }
        self::$buffers = ob_get_level();
        echo self::$unsent;
        self::$unsent = '';
        flush();
    }

    /** W3 Total Cache leaves its drop-in behind when its object cache is switched off. */
    public static function uses_cache(): bool
    {
        return wp_using_ext_object_cache() && (!function_exists('w3tc_use_ocdropin') || w3tc_use_ocdropin());
    }

    public static function wp_die($message): void
    {
        $text = is_wp_error($message) ? $message->get_error_message() : $message;
        self::$last_words = is_scalar($text) ? trim(html_entity_decode(strip_tags((string) $text))) : '';
        exit;
    }

    public static function shut_down(): void
    {
        if (self::$answered) {
            return;
        }
        $error = error_get_last();
        @ini_set('memory_limit', '-1');
        if ($error && cronloupe_companion_is_fatal($error['type'])) {
            $cause = cronloupe_companion_problem('Fatal error', $error['message'], $error['file'], $error['line']);
        } else {
            $cause = self::$last_words === null ? null : cronloupe_companion_problem('wp_die', self::$last_words);
        }
        self::flush();
        self::$on_death ? call_user_func(self::$on_death, $cause) : self::send('death', ['cause' => $cause]);
    }
}
