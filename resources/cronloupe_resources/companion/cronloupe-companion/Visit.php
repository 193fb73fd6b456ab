<?php

namespace Cronloupe\Companion;

/** Has the deadlines checked after a page view, since cron itself may be what has died. */
final class Visit
{
    private const CLAIM_SECONDS = 120;
    /** In the stored time of the next check, this comes before the time at which it was last handed over. */
    private const HANDED_OVER = ' handed over at ';

    /** Runs at the very end of a page view at which the check that was stored as $cached was due. */
    public static function after_page(string $cached): void
    {
        // If the site cannot request itself, a feed reader may wait, since no person does then.
        $may_send = Response::finish() || (self::handed_over($cached) && did_action('wp') && is_feed());
        $is_due = fn (string $due): bool => $due && (int) $due <= time()
            && ($may_send || abs(time() - self::handed_over($due)) >= self::CLAIM_SECONDS);
        if (!$is_due($cached) || !($options = AlertOptions::read())) {
            return;
        }
        $due = $options->next_check();
        // A check that nobody took over stays due, for the first page view that can send.
        $next = !$may_send && self::handed_over($due) ? (int) $due : time() + self::CLAIM_SECONDS;
        // Of the page views that come at once, only the one that changes the time goes on.
        if (!$is_due($due) || !$options->set_next_check($next . ($may_send ? '' : self::HANDED_OVER . time()))) {
            $options->drop_outdated_cache();
        } elseif ($may_send) {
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
        Response::finish();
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

    private static function handed_over(string $due): int
    {
        return (int) (explode(self::HANDED_OVER, $due)[1] ?? 0);
    }
}
