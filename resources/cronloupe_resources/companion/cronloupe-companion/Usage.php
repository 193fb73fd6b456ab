<?php

namespace Cronloupe\Companion;

/** What one job takes: time, memory, queries and outgoing requests. */
final class Usage
{
    private const MOST_HOSTS = 10;

    private static ?self $current = null;
    private static bool $is_attached = false;
    private static bool $owns_query_log = false;

    private float $began;
    private int $earlier_peak = 0;
    private int $queries_before;
    private float $query_seconds = 0.0;
    /** The host and start of each request that has not come back. */
    private array $open_requests = [];
    /** By host: how many requests, and their seconds. */
    private array $hosts = [];

    public function __construct()
    {
        if (function_exists('memory_reset_peak_usage')) {
            memory_reset_peak_usage();
        } elseif (self::$is_attached) {
            $this->earlier_peak = memory_get_peak_usage();
        }
        self::$is_attached || self::attach();
        self::$current = $this;
        $this->queries_before = (int) $GLOBALS['wpdb']->num_queries;
        $this->began = microtime(true);
    }

    public function stop(): array
    {
        $seconds = microtime(true) - $this->began;
        self::$current = null;
        while ($this->open_requests) {
            $this->close_request();
        }
        $queries = $GLOBALS['wpdb']->num_queries - $this->queries_before;
        uasort($this->hosts, fn (array $one, array $other): int => $other[1] <=> $one[1]);
        return [
            'seconds' => $seconds,
            // Before PHP 8.2 an earlier job's higher peak hides this one's.
            'peak_memory' => memory_get_peak_usage() > $this->earlier_peak ? memory_get_peak_usage() : null,
            'queries' => $queries,
            // Unknown where the site has switched SAVEQUERIES off.
            'query_seconds' => $queries && !$this->query_seconds ? null : $this->query_seconds,
            'requests' => array_sum(array_column($this->hosts, 0)),
            'request_seconds' => (float) array_sum(array_column($this->hosts, 1)),
            'details' => array_filter(['hosts' => array_slice($this->hosts, 0, self::MOST_HOSTS, true)]),
        ];
    }

    private static function attach(): void
    {
        self::$is_attached = true;
        // Only this makes WordPress time queries. Plugins that keep logs of their own when it is
        // set have loaded by now.
        self::$owns_query_log = !defined('SAVEQUERIES') && define('SAVEQUERIES', true);
        add_filter('log_query_custom_data', static function ($data, $query = '', $seconds = 0) {
            if (self::$owns_query_log) {
                $GLOBALS['wpdb']->queries = [];
            }
            if (self::$current) {
                self::$current->query_seconds += (float) $seconds;
            }
            return $data;
        }, 10, 3);
        add_filter('pre_http_request', static function ($answer, $args = [], $url = '') {
            if (self::$current && $answer === false) {
                $host = is_string($url) ? (string) parse_url($url, PHP_URL_HOST) : '';
                self::$current->open_requests[] = [substr(strtolower($host), 0, 100), microtime(true)];
            }
            return $answer;
        }, PHP_INT_MAX, 3);
        add_action('http_api_debug', static function (): void {
            if (self::$current && self::$current->open_requests) {
                self::$current->close_request();
            }
        }, PHP_INT_MIN, 0);
    }

    private function close_request(): void
    {
        [$host, $began] = array_pop($this->open_requests);
        [$count, $seconds] = $this->hosts[$host] ?? [0, 0.0];
        $this->hosts[$host] = [$count + 1, round($seconds + microtime(true) - $began, 4)];
    }
}
