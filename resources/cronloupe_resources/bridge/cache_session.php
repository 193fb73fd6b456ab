<?php
// Follows load.php for cache.php. Answers further cache commands, one to a line of standard input.

/** Each command must see what a new process would, so the drop-in must be able to forget what it has read. */
function cronloupe_can_stay(): bool
{
    return function_exists('wp_cache_supports') && wp_cache_supports('flush_runtime')
        && Cronloupe_Bridge::uses_cache() && in_array(get_class($GLOBALS['wpdb']), ['wpdb', 'QM_DB'], true);
}

function cronloupe_stay(int $idle_seconds)
{
    global $wpdb;
    $addresses = Cronloupe_Bridge::configured_addresses();
    // An open connection would pass for a request that still holds the old cron row.
    while ($wpdb->close() && Cronloupe_Bridge::send('waiting', ['addresses' => $addresses])) {
        list($input, $none) = [[STDIN], null];
        $line = stream_select($input, $none, $none, $idle_seconds) ? (string) fgets(STDIN) : '';
        if (substr($line, -1) !== "\n" || !$wpdb->db_connect(false)) {
            return;
        }
        Cronloupe_Bridge::start($line);
        wp_cache_flush_runtime();
        $wpdb->num_queries = 0;
        Cronloupe_Bridge::answer(cronloupe_command(Cronloupe_Bridge::$request['data']));
    }
}

cronloupe_can_stay() && cronloupe_stay(20);
