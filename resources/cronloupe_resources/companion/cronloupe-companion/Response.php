<?php

namespace Cronloupe\Companion;

/** Ends the answer to a request while PHP goes on, so that nobody waits for what the site then sends. */
final class Response
{
    private const HELD_BYTES = MB_IN_BYTES;
    /** These servers pass on at once what PHP flushes. A server that runs PHP as CGI may wait until it ends. */
    private const FLUSHING_SERVERS = ['apache2handler', 'cli-server'];
    /** These buffers leave a page as it is. PHP does not begin to compress a page whose length is given. */
    private const PLAIN_BUFFERS = ['default output handler', 'zlib output compression'];

    private static ?bool $is_finished = null;

    /** Keeps the page back until its end, so that `finish` can give its length. A long page is sent as usual. */
    public static function hold(): void
    {
        if (!self::can_give_length() || !ob_start(null, self::HELD_BYTES)) {
            return;
        }
        $level = ob_get_level();
        $flush_the_others = static function () use ($level): void {
            for ($left = ob_get_level() - $level; $left > 0; $left--) {
                ob_end_flush();
            }
        };
        add_action('shutdown', static function () use ($flush_the_others): void {
            // WordPress would flush this buffer too, and a plugin may add to the page after that.
            remove_action('shutdown', 'wp_ob_end_flush_all', 1) && add_action('shutdown', $flush_the_others, 0);
        }, PHP_INT_MIN);
    }

    /** Sends all that there is. Returns whether the request's sender has stopped waiting. */
    public static function finish(): bool
    {
        return self::$is_finished ??= PHP_SAPI === 'cli' || self::flush() || wp_doing_cron();
    }

    private static function flush(): bool
    {
        ignore_user_abort(true);
        // The visitor's next page would wait for the session's lock.
        function_exists('session_write_close') && session_write_close();
        foreach (array_filter(['fastcgi_finish_request', 'litespeed_finish_request'], 'function_exists') as $finish) {
            $finish();
            return true;
        }
        if ($has_length = self::can_give_length()) {
            header('Content-Length: ' . array_sum(array_column(ob_get_status(true), 'buffer_used')));
            // The next request on this connection would wait for this process.
            header('Connection: close');
            // Apache drops the length of a page that it compresses.
            function_exists('apache_setenv') && apache_setenv('no-gzip', '1') && apache_setenv('no-brotli', '1');
        }
        wp_ob_end_flush_all();
        flush();
        return $has_length;
    }

    /** A browser stops waiting once it has the given length. A wrong length would cut the page short. */
    private static function can_give_length(): bool
    {
        $may_change_it = fn (array $buffer): bool => !in_array($buffer['name'], self::PLAIN_BUFFERS, true)
            || $buffer['flags'] & PHP_OUTPUT_HANDLER_STARTED;
        return in_array(PHP_SAPI, self::FLUSHING_SERVERS, true) && !headers_sent()
            && ($_SERVER['REQUEST_METHOD'] ?? '') !== 'HEAD' && !array_filter(ob_get_status(true), $may_change_it);
    }
}
