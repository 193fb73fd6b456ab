<?php
// Requests wp-cron.php as WordPress does, but with a key that is not the lock, so no job runs.

function cronloupe_command(bool $only_load): array
{
    remove_filter('pre_http_request', ['Cronloupe_Look', 'refuse_request'], PHP_INT_MAX);
    $key = 'cronloupe-test';
    $url = add_query_arg('doing_wp_cron', $key, site_url('wp-cron.php'));
    $request = apply_filters('cron_request', [
        'url' => $url,
        'key' => $key,
        'args' => ['sslverify' => apply_filters('https_local_ssl_verify', false, $url)],
    ], $key);
    if ($only_load) {
        // The key keeps this from starting cron. Some plugins know cron by that name in the address.
        $request['url'] = str_replace('wp-cron.php?', 'wp-load.php?as=/wp-cron.php&', $request['url']);
    }
    // A real spawn does not wait for the reply, so it never follows a redirect.
    $waiting = ['blocking' => true, 'timeout' => 10, 'redirection' => 0];
    $reply = wp_remote_post($request['url'], $waiting + $request['args']);
    $failed = is_wp_error($reply);
    return [
        'status' => $failed ? null : (int) wp_remote_retrieve_response_code($reply),
        'error' => $failed ? $reply->get_error_message() : '',
        'location' => implode(' ', (array) wp_remote_retrieve_header($reply, 'location')),
        'is_page' => stripos(wp_remote_retrieve_body($reply), '<html') !== false,
    ];
}
