<?php

namespace Cronloupe\Companion;

/** Has the deadlines checked after a page view, since cron itself may be what has died. */
final class Visit
{
    private const CLAIM_SECONDS = 120;
    private const HANDED_OVER = ' handed over';

    /** Runs at the very end of a page view at which a check was due. */
    public static function after_page(): void
    {
        $is_visitor_gone = self::finish_response();
        $options = AlertOptions::read();
        $due = $options ? $options->next_check() : '';
        // Of the page views that come at once, only the one that moves the time goes on.
        $claim = (time() + self::CLAIM_SECONDS) . self::HANDED_OVER;
        if (!$due || (int) $due > time() || !$options->set_next_check($claim)) {
            $options && $options->drop_outdated_cache();
        } elseif ($is_visitor_gone || strpos($due, self::HANDED_OVER)) {
            // If the site cannot request itself, this is the last way to tell anyone. The page has been sent.
            self::check();
        } else {
            $url = admin_url('admin-ajax.php?cronloupe_check=1');
            $verifies = apply_filters('https_local_ssl_verify', false, $url);
            wp_remote_post($url, ['blocking' => false, 'timeout' => 0.5, 'sslverify' => $verifies]);
        }
    }

    /** Answers a request for a check at once. WordPress goes on loading, since a plugin may send its mail. */
    public static function answer_request(): void
    {
        nocache_headers();
        header('Content-Length: 0', true, 202);
        header('Connection: close');
        self::finish_response();
        remove_action('init', 'wp_cron');
        add_action('wp_loaded', static function (): void {
            exit;
        }, PHP_INT_MAX);
        register_shutdown_function([self::class, 'check']);
    }

    public static function check(): void
    {
        quietly(fn () => Record::close_killed(get_current_blog_id(), 'blog_id = ' . get_current_blog_id()));
        Alerts::check();
    }

    /** Sends all that there is. Returns whether the web server has also let the visitor go. */
    public static function finish_response(): bool
    {
        ignore_user_abort(true);
        // The visitor's next page would wait for the session's lock.
        function_exists('session_write_close') && session_write_close();
        foreach (array_filter(['fastcgi_finish_request', 'litespeed_finish_request'], 'function_exists') as $finish) {
            $finish();
            return true;
        }
        wp_ob_end_flush_all();
        flush();
        return false;
    }
}
