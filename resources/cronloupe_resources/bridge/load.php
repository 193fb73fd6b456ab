<?php
// The end of every bridge script. WordPress must be loaded in the global scope.

if (Cronloupe_Bridge::$request['load'] !== 'nothing') {
    require Cronloupe_Bridge::prepare();
    Cronloupe_Bridge::check_site();
    Cronloupe_Bridge::flush();
    Cronloupe_Look::ask_for_transients();
}
Cronloupe_Bridge::send('loaded', [
    'may_cache_queries' => Cronloupe_Bridge::may_cache_queries(),
    'has_drop_in' => defined('WP_CONTENT_DIR')
        ? file_exists(WP_CONTENT_DIR . '/object-cache.php') || wp_using_ext_object_cache() : null,
]);
Cronloupe_Bridge::answer(cronloupe_command(Cronloupe_Bridge::$request['data']));
