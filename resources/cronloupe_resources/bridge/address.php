<?php
// The addresses in wp-config.php. It answers before WordPress reaches its database or its cache.

function cronloupe_command(): array
{
    return Cronloupe_Bridge::configured_addresses();
}

Cronloupe_Bridge::filter('enable_wp_debug_mode_checks', function () {
    Cronloupe_Bridge::answer(cronloupe_command());
    exit;
});
