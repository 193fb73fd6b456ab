<?php
// Reads the logs that the site's PHP may write to: their new lines about cron, or those from one run.

// wp-config.php is all that it takes, so this works while a plugin crashes every load.
Cronloupe_Bridge::filter('enable_wp_debug_mode_checks', function () {
    $request = Cronloupe_Bridge::$request;
    // A run's lines wait for the plugins, whose constants may be secrets that must be masked.
    if (isset($request['data']['until'])) {
        return true;
    }
    if ($request['database'] && (!defined('DB_NAME') || strcasecmp($request['database'], DB_NAME))) {
        Cronloupe_Bridge::refuse('other_site', defined('DB_NAME') ? DB_NAME : '');
    }
    Cronloupe_Bridge::send('loaded');
    Cronloupe_Bridge::answer(cronloupe_command($request['data']));
    exit;
});

function cronloupe_command(array $data): array
{
    if (isset($data['until'])) {
        return ['entries' => cronloupe_log_between($data)];
    }
    $logs = [];
    foreach (cronloupe_log_paths($data['named']) as $path => $is_named) {
        $real = @realpath($path) ?: $path;
        if (!isset($logs[$real]) && count($logs) < 60 && ($is_named || (@is_file($real) && @is_readable($real)))) {
            $logs[$real] = ['path' => $real, 'is_named' => $is_named] + cronloupe_log_end($real, $data);
        }
    }
    // Web servers date their logs in the system's zone, which a container usually sets with TZ.
    $zone = ltrim((string) getenv('TZ'), ':') ?: '/etc/localtime';
    return [
        'logs' => array_values($logs),
        'roots' => array_values(array_filter([realpath(ABSPATH), realpath(WP_CONTENT_DIR)])),
        'zone' => preg_replace('~.*zoneinfo/~', '', @readlink($zone) ?: $zone),
        'changed' => array_map(function (string $file): int {
            return (int) @filemtime($file);
        }, $data['files']),
    ];
}

/** True for a path that a setting names for this site, false for one that is only worth a look. */
function cronloupe_log_paths(string $named): array
{
    $is_default = in_array(strtolower((string) WP_DEBUG_LOG), ['true', '1'], true);
    $debug_log = WP_CONTENT_DIR . '/debug.log';
    // What php.ini names is the command line's log, which need not be the web server's.
    $set_by_site = ini_get('error_log') === (string) get_cfg_var('error_log') ? '' : ini_get('error_log');
    $own = [$named, $set_by_site, WP_DEBUG ? ($is_default ? $debug_log : WP_DEBUG_LOG) : ''];
    $setting = '~^\h*(?:php_(?:admin_)?value\h*\[?)?error_log\]?[\h=]+(?|"([^"\n]+)"|\'([^\'\n]+)\'|([^\s;]+))~m';
    foreach ([ABSPATH, dirname(ABSPATH) . '/'] as $folder) {
        $files = ["$folder.user.ini", "$folder.htaccess", "{$folder}php.ini"];
        $own = array_merge($own, cronloupe_settings($files, $setting));
    }
    $host = preg_replace('~^www\.~', '', strtolower($_SERVER['SERVER_NAME']));
    $of_cpanel = cronloupe_cpanel_logs();
    $own = array_merge($own, preg_grep('~/' . preg_quote(strtr($host, '.', '_'), '~') . '\.php[^/]+$~', $of_cpanel));
    $usual = [$debug_log, 'error_log', 'php_errorlog', '/var/log/apache2/error.log', '/var/log/nginx/error.log'];
    $of_server = array_merge($of_cpanel, cronloupe_settings(cronloupe_server_files(), $setting));
    // A server can have more logs than are read. Those of the site's own user come first, then the newest.
    $ranks = array_map(function (string $path): array {
        return [@fileowner($path) === fileowner(ABSPATH), (int) @filemtime($path)];
    }, array_combine($of_server, $of_server));
    arsort($ranks);
    $paths = [];
    foreach ([$own, array_merge($usual, [ini_get('error_log')], array_keys($ranks))] as $group => $list) {
        foreach (array_filter($list, 'is_string') as $path) {
            if ($path !== '' && $path !== 'syslog' && !preg_match('~^(/dev/|/proc/|\w+://)~', $path)) {
                // wp-cron.php runs in the WordPress folder.
                $paths += [(preg_match('~^(/|\w:)~', $path) ? '' : ABSPATH) . $path => $group === 0];
            }
        }
    }
    return $paths;
}

/** cPanel keeps a log for each domain in the account's home, and hides the pool that names it. */
function cronloupe_cpanel_logs(): array
{
    $homes = [getenv('HOME') ?: ABSPATH, dirname(ABSPATH), dirname(ABSPATH, 2), dirname(ABSPATH, 3)];
    return array_merge(...array_map(function (string $home): array {
        return @glob("$home/logs/*.php.error.log") ?: [];
    }, $homes));
}

/** The web server's PHP has settings of its own, which the command line does not load. */
function cronloupe_server_files(): array
{
    $version = PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
    $patterns = ['/etc/php/*/*/php.ini', "/etc/php/$version/*/conf.d/*.ini", '/etc/php/*/fpm/php-fpm.conf'];
    foreach (@glob('/proc/[0-9]*/cmdline', GLOB_NOSORT) ?: [] as $process) {
        $title = (string) @file_get_contents($process, false, null, 0, 500);
        if (preg_match('~^php-fpm[\d.]*: master process \((.+)\)~', $title, $match)) {
            $patterns[] = $match[1];
        }
    }
    array_push($patterns, '/etc/php-fpm.conf', '/usr/local/etc/php-fpm.d/*.conf');
    $find = function (array $patterns): array {
        return array_merge([], ...array_map(function (string $pattern): array {
            return @glob($pattern) ?: [];
        }, array_unique($patterns)));
    };
    $files = $find($patterns);
    return array_merge($files, $find(cronloupe_settings($files, '~^\h*include\h*=\h*(/\S+)~m')));
}

function cronloupe_settings(array $files, string $pattern): array
{
    $values = [];
    foreach ($files as $file) {
        $text = @is_file($file) ? (string) @file_get_contents($file, false, null, 0, 1 << 20) : '';
        foreach (preg_split('~^\xEF\xBB\xBF|^(?=\h*\[)~m', $text) as $section) {
            // PHP-FPM puts the name of the section in the place of $pool.
            $pool = preg_match('~^\h*\[([^\]\n]+)~', $section, $heading) ? $heading[1] : '$pool';
            preg_match_all($pattern, $section, $matches);
            $values = array_merge($values, str_replace('$pool', $pool, $matches[1]));
        }
    }
    return $values;
}

/** A cursor is where the last reading ended, with a digest of the bytes before that place. */
function cronloupe_log_end(string $path, array $data): array
{
    $found = ['is_readable' => true, 'is_continued' => false, 'cursor' => null, 'excerpts' => []];
    if (!@is_file($path) || !($file = @fopen($path, 'rb'))) {
        // Where the folder can be entered, a log that is not there has had nothing to say.
        return ['is_readable' => !@file_exists($path) && @file_exists(dirname($path) . '/.')] + $found;
    }
    $digest = function (int $end) use ($file): string {
        return md5((string) stream_get_contents($file, min($end, 256), max($end - 256, 0)));
    };
    $size = fstat($file)['size'];
    list($start, $known) = $data['cursors'][$path] ?? [0, ''];
    $found['is_continued'] = $start <= $size && $known === $digest($start);
    $start = max($found['is_continued'] ? $start : 0, $size - $data['most_bytes']);
    $text = $start < $size ? (string) stream_get_contents($file, $size - $start, $start) : '';
    $end = (int) strrpos($text, "\n");
    $found['cursor'] = [$start + $end, $digest($start + $end)];
    $excerpts = [];
    foreach ($data['needles'] as $needle) {
        $lines = [];
        for ($at = 0; ($at = strpos($text, $needle, $at)) !== false && $at < $end; $at = strpos($text, "\n", $at)) {
            $lines[] = $at;
        }
        $next = $end;
        foreach (array_reverse(array_slice($lines, -$data['most_excerpts'])) as $at) {
            $from = $at ? (int) strrpos($text, "\n", $at - strlen($text)) : 0;
            $excerpts[$from] = ltrim(substr($text, $from, min($next - $from, $data['excerpt_bytes'])), "\n\0");
            $next = $from;
        }
    }
    ksort($excerpts);
    return ['excerpts' => array_map('cronloupe_log_masked', array_values($excerpts))] + $found;
}

/** Takes the site's secrets out of an entry. Its time and its files stay, since a password may be a common word. */
function cronloupe_log_masked(string $entry): string
{
    static $secrets = null;
    $secrets = $secrets ?? cronloupe_site_secrets();
    $parts = preg_split('~(^\[[^]\n]*\]|(?<!\S)\S{1,500}\.php\b)~', $entry, -1, PREG_SPLIT_DELIM_CAPTURE) ?: [$entry];
    foreach ($parts as $place => $part) {
        $parts[$place] = $place % 2 ? $part : cronloupe_without($part, $secrets);
    }
    return implode('', $parts);
}

/** Returns the entries between two times in the site's own logs, or null if it has no readable one. */
function cronloupe_log_between(array $data)
{
    $entries = null;
    $seen = [];
    foreach (cronloupe_log_paths('') as $path => $is_named) {
        $real = @realpath($path);
        // A log of the whole server has other sites' lines too.
        $is_own = $real && ($is_named || strpos($real, (string) realpath(ABSPATH)) === 0);
        if ($is_own && !isset($seen[$real]) && @is_file($real) && ($file = @fopen($real, 'rb'))) {
            $seen[$real] = true;
            $start = cronloupe_log_offset($file, $data['since']);
            $end = cronloupe_log_offset($file, $data['until'] + 1);
            $entries = array_merge($entries ?? [], cronloupe_log_entries($file, $start, $end));
        }
    }
    return $entries;
}

/** Finds by halving where the first entry from that time on begins. A log can have gigabytes. */
function cronloupe_log_offset($file, int $time): int
{
    $found = $high = fstat($file)['size'];
    for ($low = 0; $low < $high;) {
        $middle = intdiv($low + $high, 2);
        $text = (string) stream_get_contents($file, 65536, $middle);
        $has_stamp = preg_match('~\[(\d\d-\w{3}-\d{4} [\d:]{8} [^]\n]{1,40})\] ~', $text, $stamp, PREG_OFFSET_CAPTURE);
        if ($has_stamp && strtotime($stamp[1][0]) >= $time) {
            $found = $middle + $stamp[0][1];
            $high = $middle;
        } elseif ($has_stamp) {
            $low = $middle + $stamp[0][1] + 1;
        } else {
            $high = $middle;
        }
    }
    return $found;
}
