<?php
// Notes how a job's outside requests end. The companion has a copy of this file.

/** Listens from its creation until stop(). While a newer one listens, the requests are that one's. */
final class Cronloupe_Requests
{
    const MOST_GROUPS = 100;
    const KEPT_GROUPS = 12;

    public $count = 0;
    public $seconds = 0.0;
    private static $current;
    private $outer;
    private $on_wait;
    private $hears_newer;
    /** The start of each request that has not come back, with what is known of it. */
    private $open = [];
    private $groups = [];
    private $has_failure = false;
    private $has_success = false;

    /**
     * $on_wait gets the host when the job begins to wait for a reply, and null when that wait is over.
     * With $hears_newer, it also notes the requests of newer listeners.
     */
    public function __construct($on_wait = null, bool $hears_newer = false)
    {
        $this->hears_newer = $hears_newer;
        $this->on_wait = $on_wait;
        $this->outer = self::$current;
        self::$current = $this;
        add_filter('pre_http_request', [__CLASS__, 'before'], PHP_INT_MAX, 3);
        add_action('http_api_debug', [__CLASS__, 'after'], PHP_INT_MIN);
    }

    /** Returns `requests`, grouped by host, method and outcome, and `all_requests_failed`, where they apply. */
    public function stop(): array
    {
        self::$current = $this->outer;
        while ($this->open) {
            $this->close(null);
        }
        usort($this->groups, function (array $one, array $other): int {
            return [self::is_failure($other), $other['seconds']] <=> [self::is_failure($one), $one['seconds']];
        });
        return array_filter([
            'requests' => array_slice($this->groups, 0, self::KEPT_GROUPS),
            'all_requests_failed' => $this->has_failure && !$this->has_success,
        ]);
    }

    public static function before($answer, $args = [], $url = '')
    {
        if ($current = self::$current) {
            $host = substr(strtolower(is_string($url) ? (string) parse_url($url, PHP_URL_HOST) : ''), 0, 100);
            $method = is_array($args) && is_string($args['method'] ?? null) ? $args['method'] : 'GET';
            $is_awaited = !is_array($args) || !empty($args['blocking']);
            if ($answer === false && $is_awaited && $current->on_wait) {
                call_user_func($current->on_wait, $host);
            }
            // WordPress may fail to look a host up before it comes to say that the site blocks it.
            $is_blocked = $answer === false && $host !== '' && (new WP_Http())->block_request($url);
            $current->open[] = [microtime(true), $host, substr(strtoupper($method), 0, 10), $is_awaited, $is_blocked];
            // A filter has answered in place of the server, and WordPress will say no more of it.
            if ($answer !== false) {
                $current->close(is_array($answer) ? $answer : new WP_Error('http_request_not_executed'));
            }
        }
        return $answer;
    }

    public static function after($reply)
    {
        if (($current = self::$current) && $current->open) {
            $current->close($reply);
            $current->on_wait && call_user_func($current->on_wait, null);
        }
    }

    /** $reply is null where the job ended before the request did. */
    private function close($reply)
    {
        list($began, $host, $method, $is_awaited, $is_blocked) = array_pop($this->open);
        $seconds = microtime(true) - $began;
        $status = is_array($reply) && is_array($reply['response'] ?? null) ? $reply['response']['code'] ?? 0 : 0;
        if (is_wp_error($reply) && ($is_blocked || $reply->get_error_code() === 'http_request_not_executed')) {
            $outcome = ['blocked' => true];
        } elseif ($is_awaited && is_wp_error($reply)) {
            $message = $reply->get_error_message();
            $outcome = ['error' => substr(is_string($message) ? $message : '', 0, 1000)];
        } else {
            $outcome = $is_awaited && is_numeric($status) && $status ? ['status' => (int) $status] : ['sent' => true];
        }
        for ($listener = $this; $listener; $listener = $listener->outer) {
            if ($listener === $this || $listener->hears_newer) {
                $listener->note($host, $method, $seconds, $outcome);
            }
        }
    }

    private function note(string $host, string $method, float $seconds, array $outcome)
    {
        $this->has_failure = $this->has_failure || self::is_failure($outcome);
        $this->has_success = $this->has_success || ($outcome['status'] ?? 400) < 400;
        $this->count++;
        $this->seconds += $seconds;
        // Errors that differ only in their numbers, such as the length of a timeout, are one group.
        $key = "$host $method " . ($outcome['status'] ?? preg_replace('~\d+~', '', $outcome['error'] ?? key($outcome)));
        if (isset($this->groups[$key]) || count($this->groups) < self::MOST_GROUPS) {
            $group = $this->groups[$key] ?? ['host' => $host, 'method' => $method, 'count' => 0, 'seconds' => 0.0];
            $sums = ['count' => $group['count'] + 1, 'seconds' => round($group['seconds'] + $seconds, 4)];
            $this->groups[$key] = array_merge($group, $sums, $outcome);
        }
    }

    private static function is_failure(array $outcome): bool
    {
        return isset($outcome['error']) || ($outcome['status'] ?? 0) >= 400;
    }
}
