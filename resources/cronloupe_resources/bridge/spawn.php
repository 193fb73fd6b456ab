<?php
// Requests wp-cron.php as WordPress does, but with a key that is not the lock, so no job runs.

function cronloupe_command(int $timeout): array
{
    remove_filter('pre_http_request', ['Cronloupe_Look', 'refuse_request'], PHP_INT_MAX);
    $key = 'cronloupe-test';
    $url = add_query_arg('doing_wp_cron', $key, site_url('wp-cron.php'));
    $request = apply_filters('cron_request', [
        'url' => $url,
        'key' => $key,
        'args' => ['sslverify' => apply_filters('https_local_ssl_verify', false, $url)],
    ], $key);
    // A real spawn does not wait for the reply, so it never follows a redirect.
    $waiting = ['blocking' => true, 'timeout' => $timeout, 'redirection' => 0];
    $began = microtime(true);
    $reply = wp_remote_post($request['url'], $waiting + $request['args']);
    $failed = is_wp_error($reply);
    return [
        'url' => preg_replace('~(?<=://)[^/]*@|\?.*~', '', $request['url']),
        'status' => $failed ? null : (int) wp_remote_retrieve_response_code($reply),
        'error' => $failed ? $reply->get_error_message() : '',
        'location' => implode(' ', (array) wp_remote_retrieve_header($reply, 'location')),
        'is_page' => stripos(wp_remote_retrieve_body($reply), '<html') !== false,
        'seconds' => microtime(true) - $began,
    ];
}
