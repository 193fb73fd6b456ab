<?php
// Constants of wp-config.php. It answers before WordPress reaches its database or its cache.

function cronloupe_command(array $names): array
{
    return array_map(function (string $name): string {
        return defined($name) && is_string(constant($name)) ? trim(constant($name)) : '';
    }, $names);
}

Cronloupe_Bridge::filter('enable_wp_debug_mode_checks', function () {
    Cronloupe_Bridge::answer(cronloupe_command(Cronloupe_Bridge::$request['data']));
    exit;
});
