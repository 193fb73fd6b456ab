<?php
// Describes the site's code, for the hooks that are given.

function cronloupe_command(array $hooks): array
{
    require_once ABSPATH . 'wp-admin/includes/plugin.php';
    $plugins = [];
    foreach (get_plugins() + get_mu_plugins() as $file => $header) {
        $plugins[] = [basename(strtok($file, '/'), '.php'), (string) $header['Name']];
    }
    return ['plugins' => $plugins] + cronloupe_site_code($hooks);
}
