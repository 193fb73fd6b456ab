<?php
// Says which of the given hooks have a callback in wp-admin. Any visitor can cause such a load, by admin-post.php.

define('WP_ADMIN', true);

function cronloupe_command(array $hooks): array
{
    $heard = function () use ($hooks): array {
        return array_values(array_filter($hooks, 'has_action'));
    };
    // A plugin may end the request on admin_init, as with a redirect to its set-up page.
    Cronloupe_Bridge::$on_death = function () use ($heard) {
        Cronloupe_Bridge::answer($heard());
    };
    require_once ABSPATH . 'wp-admin/includes/admin.php';
    do_action('admin_init');
    return $heard();
}
