<?php

namespace Cronloupe\Companion;

/** What one run takes: time, memory and queries. */
final class Usage
{
    /** How long the site's queries have taken so far. WordPress times them only where the site sets SAVEQUERIES. */
    private static ?float $query_clock = null;

    private float $began;
    private int $earlier_peak = 0;
    private int $queries_before;
    private float $query_clock_before;

    public function __construct()
    {
        if (function_exists('memory_reset_peak_usage')) {
            memory_reset_peak_usage();
        } elseif (self::$query_clock !== null) {
            $this->earlier_peak = memory_get_peak_usage();
        }
        add_filter('log_query_custom_data', [self::class, 'on_timed_query'], 10, 3);
        $this->query_clock_before = self::$query_clock ??= 0.0;
        $this->queries_before = (int) $GLOBALS['wpdb']->num_queries;
        $this->began = microtime(true);
    }

    public static function on_timed_query($data, $query = '', $seconds = 0)
    {
        self::$query_clock += (float) $seconds;
        return $data;
    }

    /** The figures so far, by column. */
    public function figures(): array
    {
        return [
            'seconds' => microtime(true) - $this->began,
            // Before PHP 8.2 an earlier job's higher peak hides this one's.
            'peak_memory' => memory_get_peak_usage() > $this->earlier_peak ? memory_get_peak_usage() : null,
            'queries' => max((int) ($GLOBALS['wpdb']->num_queries ?? 0) - $this->queries_before, 0),
            'query_seconds' => (self::$query_clock - $this->query_clock_before) ?: null,
        ];
    }

    /** What PHP allows this process. The web server's limits are often not the command line's. */
    public static function limits(): array
    {
        return [
            'sapi' => PHP_SAPI,
            'memory_limit' => wp_convert_hr_to_bytes((string) ini_get('memory_limit')),
            'time_limit' => (int) ini_get('max_execution_time'),
        ];
    }
}
