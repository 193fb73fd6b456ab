<?php
// Puts the companion's files in place, has it set itself up, and takes it away again.

const CRONLOUPE_LOADER = 'cronloupe-companion.php';
const CRONLOUPE_PARTS = 'cronloupe-companion';
// Left among the parts when the must-use folder was made for them, so that it goes when they do.
const CRONLOUPE_MADE_FOLDER = 'cronloupe-companion/.made-the-folder';

function cronloupe_command(array $data): array
{
    return call_user_func("cronloupe_{$data['step']}_companion", ...$data['arguments']);
}

/** Where the active copy is, or where a new one would go. */
function cronloupe_find_companion(): array
{
    $folder = defined('CRONLOUPE_COMPANION') ? dirname(CRONLOUPE_COMPANION) : WPMU_PLUGIN_DIR;
    $is_there = is_file("$folder/" . CRONLOUPE_LOADER);
    return [
        'folder' => $folder,
        'version' => $is_there ? get_file_data("$folder/" . CRONLOUPE_LOADER, ['Version'])[0] : '',
        'php_is_too_old' => PHP_VERSION_ID < 70400,
        'files' => array_map('file_get_contents', cronloupe_companion_paths($folder)),
    ];
}

/** Needs no WordPress, so it can take back files under which WordPress does not load. */
function cronloupe_write_companion(string $folder, array $files): array
{
    $before = cronloupe_companion_paths($folder);
    $made_folder = isset($before[CRONLOUPE_MADE_FOLDER]) || !is_dir($folder);
    if ($files) {
        $files = ($made_folder ? [CRONLOUPE_MADE_FOLDER => ''] : []) + $files;
        foreach ([$folder, "$folder/" . CRONLOUPE_PARTS] as $each) {
            // Whatever this user's umask is, the web server must be able to read them.
            is_dir($each) || (@mkdir($each) && @chmod($each, 0755));
        }
    }
    // All are written before any is renamed, so a full disk leaves the old version whole.
    $failed = '';
    foreach ($files as $name => $content) {
        $is_written = @file_put_contents("$folder/$name.new", $content) === strlen($content);
        $failed = $failed ?: ($is_written && @chmod("$folder/$name.new", 0644) ? '' : "$folder/$name");
    }
    foreach (array_keys($files) as $name) {
        if ($failed || !@rename("$folder/$name.new", "$folder/$name")) {
            $failed = $failed ?: "$folder/$name";
            @unlink("$folder/$name.new");
        }
    }
    foreach (array_diff_key($before, $files) as $path) {
        $failed = $failed ?: (@unlink($path) ? '' : $path);
    }
    // Neither goes unless it is empty.
    @rmdir("$folder/" . CRONLOUPE_PARTS);
    $made_folder && @rmdir($folder);
    return ['failed' => $failed];
}

function cronloupe_start_companion(): array
{
    global $wpdb;
    do_action('cronloupe_installed');
    $wpdb->suppress_errors();
    $has_table = $wpdb->query("SELECT id FROM `{$wpdb->base_prefix}cronloupe_runs` LIMIT 1") !== false;
    return ['has_table' => $has_table, 'announced' => (string) get_site_option('cronloupe_companion')];
}

/** Without plugins loaded, so that it works on a site that they have broken. */
function cronloupe_remove_companion(): array
{
    wp_plugin_directory_constants();
    $ordinary = WP_PLUGIN_DIR . '/' . CRONLOUPE_PARTS;
    $had_files = cronloupe_companion_paths(WPMU_PLUGIN_DIR) || cronloupe_companion_paths($ordinary);
    $failed = cronloupe_write_companion(WPMU_PLUGIN_DIR, [])['failed'];
    $failed = $failed ?: cronloupe_write_companion($ordinary, [])['failed'];
    if ($failed) {
        return ['failed' => $failed];
    }
    @unlink("$ordinary/uninstall.php");
    @rmdir($ordinary);
    $plugin = CRONLOUPE_PARTS . '/' . CRONLOUPE_LOADER;
    if (in_array($plugin, $active = (array) get_option('active_plugins'), true)) {
        update_option('active_plugins', array_values(array_diff($active, [$plugin])));
    }
    $active = is_multisite() ? (array) get_site_option('active_sitewide_plugins') : [];
    if (isset($active[$plugin])) {
        update_site_option('active_sitewide_plugins', array_diff_key($active, [$plugin => 0]));
    }
    return ['failed' => '', 'had_files' => $had_files] + cronloupe_forget_companion();
}

function cronloupe_forget_companion(): array
{
    return ['complaint' => cronloupe_forget()];
}

/** By name below the folder. The loader is first, so that it is the first to go. */
function cronloupe_companion_paths(string $folder): array
{
    $paths = [];
    $parts = array_map(function (string $name): string {
        return CRONLOUPE_PARTS . "/$name";
    }, @scandir("$folder/" . CRONLOUPE_PARTS) ?: []);
    foreach (array_merge([CRONLOUPE_LOADER], $parts) as $name) {
        $paths += is_file("$folder/$name") ? [$name => "$folder/$name"] : [];
    }
    return $paths;
}
