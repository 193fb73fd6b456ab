<?php

namespace Cronloupe\Companion;

use Throwable;
use WP_Error;

/** Sends one message or ping. Each function returns `time`, `is_delivered` and the `answer` that it got. */
final class Delivery
{
    private const TIMEOUT_SECONDS = 10;
    /** Discord refuses more. */
    private const CHAT_BYTES = 1900;
    private const STATUSES = ['problem' => 'unhealthy', 'cap' => 'unhealthy', 'recovery' => 'recovered'];
    private const CAUSES = [
        'failed' => ['id' => 'failing-job', 'verdict' => 'failing'],
        'missed' => ['id' => 'missed-deadline', 'verdict' => 'not running'],
    ];
    private const HINTS = [
        'http_request_not_executed' => 'The site blocks outside requests. Add the host to WP_ACCESSIBLE_HOSTS.',
        'unsafe' => 'WordPress requests only public addresses that it can look up, on port 80, 443 or 8080.',
    ];

    /** Healthchecks, Cronitor, Better Stack and Uptime Kuma all take a plain GET. */
    public static function ping(string $url): array
    {
        return self::request($url, ['method' => 'GET', 'redirection' => 2]);
    }

    public static function message(string $channel, array $message, AlertOptions $options): array
    {
        try {
            $subject = preg_replace('~[\x00-\x1f]+~', ' ', Wording::site() . ": {$message['subject']}");
            $text = "$subject.\n{$message['text']}\n" . get_option('home');
            if ($channel === 'email') {
                return self::mail($options->alerts['emails'], $subject, $text);
            }
            $url = AlertOptions::url($options->alerts, $channel);
            $others = count(array_diff_key($options->state['problems'], [$message['hook'] => 0]));
            return $channel === 'webhook' ? self::post($url, $message, $text, $others) : self::ping($url);
        } catch (Throwable $thrown) {
            return self::outcome(false, $thrown->getMessage());
        }
    }

    /** The document has the members of the app's own. Slack reads `text`, and Discord `content`. */
    private static function post(string $url, array $message, string $text, int $other_problems): array
    {
        [$site, $type] = [Wording::site(), $message['type']];
        $about = ['site' => $site, 'subject' => $message['hook'], 'since' => $message['since'] ?? 0];
        $about += (self::CAUSES[$message['reason'] ?? ''] ?? []) + ['message' => $message['subject']];
        $document = [
            'status' => self::STATUSES[$type] ?? 'test',
            'site' => $site,
            'sites' => [$site],
            'worse' => $type === 'problem' && $other_problems,
            'other_problems' => $other_problems,
            'findings' => $type === 'problem' ? [$about + ['severity' => 'critical']] : [],
            'recovered' => $type === 'recovery' ? [$about] : [],
            'text' => strtr($text, ['&' => '&amp;', '<' => '&lt;', '>' => '&gt;']),
            'content' => substr($text, 0, self::CHAT_BYTES),
            'allowed_mentions' => ['parse' => []],
        ];
        $body = json_encode($document, JSON_INVALID_UTF8_SUBSTITUTE);
        // A redirect would turn the POST into a GET, whose 200 says nothing of the message.
        $headers = ['Content-Type' => 'application/json'];
        return self::request($url, ['method' => 'POST', 'redirection' => 0, 'headers' => $headers, 'body' => $body]);
    }

    private static function request(string $url, array $args): array
    {
        $limits = ['timeout' => self::TIMEOUT_SECONDS, 'limit_response_size' => 1000];
        $reply = wp_safe_remote_request($url, $args + $limits);
        if ($reply instanceof WP_Error) {
            $hint = self::HINTS[$reply->get_error_code()] ?? (wp_http_validate_url($url) ? '' : self::HINTS['unsafe']);
            $secret = array_filter([$url, parse_url($url, PHP_URL_PATH), parse_url($url, PHP_URL_QUERY)]);
            return self::outcome(false, $hint ?: $reply->get_error_message(), $secret);
        }
        $status = (int) wp_remote_retrieve_response_code($reply);
        $wait = min((int) wp_remote_retrieve_header($reply, 'retry-after'), HOUR_IN_SECONDS);
        return self::outcome($status >= 200 && $status < 300, "HTTP $status") + array_filter(['retry_after' => $wait]);
    }

    private static function mail(array $addresses, string $subject, string $text): array
    {
        // A crash may have ended this process before WordPress had loaded it.
        require_once ABSPATH . WPINC . '/pluggable.php';
        $complaint = 'WordPress could not send the mail.';
        $note = static function ($error) use (&$complaint): void {
            $complaint = $error instanceof WP_Error ? (string) $error->get_error_message() : $complaint;
        };
        // A site may send all its mail as HTML, in which an error's text would be markup.
        $plain = static fn (): string => 'text/plain';
        add_action('wp_mail_failed', $note);
        add_filter('wp_mail_content_type', $plain, PHP_INT_MAX);
        try {
            $is_sent = (bool) wp_mail($addresses, $subject, $text);
        } finally {
            remove_action('wp_mail_failed', $note);
            remove_filter('wp_mail_content_type', $plain, PHP_INT_MAX);
        }
        return self::outcome($is_sent, $is_sent ? '' : $complaint);
    }

    private static function outcome(bool $is_delivered, string $answer, array $secrets = []): array
    {
        $answer = substr(Masking::apply(substr($answer, 0, 1000), $secrets), 0, 200);
        return ['time' => time(), 'is_delivered' => $is_delivered, 'answer' => $answer];
    }
}
