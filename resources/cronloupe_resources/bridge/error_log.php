<?php
// The new lines about cron at the end of each log that the site's PHP may write to.

// wp-config.php is all that it takes, so this works while a plugin crashes every load.
Cronloupe_Bridge::filter('enable_wp_debug_mode_checks', function () {
    $request = Cronloupe_Bridge::$request;
    if ($request['database'] && (!defined('DB_NAME') || strcasecmp($request['database'], DB_NAME))) {
        Cronloupe_Bridge::refuse('other_site', defined('DB_NAME') ? DB_NAME : '');
    }
    Cronloupe_Bridge::send('loaded');
    Cronloupe_Bridge::answer(cronloupe_command($request['data']));
    exit;
});

function cronloupe_command(array $data): array
{
    $logs = [];
    foreach (cronloupe_log_paths($data['named']) as $path => $is_named) {
        $real = @realpath($path) ?: $path;
        if (!isset($logs[$real]) && ($is_named || @is_file($real))) {
            $logs[$real] = ['path' => $real, 'is_named' => $is_named] + cronloupe_log_end($real, $data);
        }
    }
    return [
        'logs' => array_values($logs),
        'roots' => array_values(array_filter([realpath(ABSPATH), realpath(WP_CONTENT_DIR)])),
        'zone' => preg_replace('~.*zoneinfo/~', '', (string) @readlink('/etc/localtime')),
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
    $own = [$named, ini_get('error_log'), WP_DEBUG ? ($is_default ? $debug_log : WP_DEBUG_LOG) : ''];
    $setting = '~^\h*(?:php_(?:admin_)?value\h*\[?)?error_log\]?[\h=]+(?|"([^"\n]+)"|\'([^\'\n]+)\'|([^\s;]+))~m';
    foreach ([ABSPATH, dirname(ABSPATH) . '/'] as $folder) {
        $files = ["$folder.user.ini", "$folder.htaccess", "{$folder}php.ini"];
        $own = array_merge($own, cronloupe_settings($files, $setting));
    }
    $usual = [$debug_log, 'error_log', 'php_errorlog', '/var/log/apache2/error.log', '/var/log/nginx/error.log'];
    $paths = [];
    foreach ([$own, array_merge(cronloupe_settings(cronloupe_server_files(), $setting), $usual)] as $group => $list) {
        foreach (array_filter($list, 'is_string') as $path) {
            if ($path !== '' && $path !== 'syslog' && !preg_match('~^(/dev/|/proc/|\w+://)~', $path)) {
                // wp-cron.php runs in the WordPress folder.
                $paths += [(preg_match('~^(/|\w:)~', $path) ? '' : ABSPATH) . $path => $group === 0];
            }
        }
    }
    return array_slice($paths, 0, 60, true);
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
        if (preg_match_all($pattern, preg_replace('~^\xEF\xBB\xBF~', '', $text), $matches)) {
            $values = array_merge($values, $matches[1]);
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
    return ['excerpts' => array_values($excerpts)] + $found;
}
