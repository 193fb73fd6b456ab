<?php
// Puts the companion's files in place, has it set itself up, and takes it away again.

const CRONLOUPE_LOADER = 'cronloupe-companion.php';
const CRONLOUPE_PARTS = 'cronloupe-companion';
const CRONLOUPE_PLUGIN = CRONLOUPE_PARTS . '/' . CRONLOUPE_LOADER;
// Left among the parts when the must-use folder was made for them, so that it goes when they do.
const CRONLOUPE_MADE_FOLDER = 'cronloupe-companion/.made-the-folder';

function cronloupe_command(array $data): array
{
    return call_user_func("cronloupe_{$data['step']}_companion", ...$data['arguments']);
}

/** Where the active copy is, or where a new one would go. No plugin is loaded, since a damaged copy may be fatal. */
function cronloupe_find_companion(): array
{
    wp_plugin_directory_constants();
    $active = (array) get_option('active_plugins');
    $active += is_multisite() ? (array) get_site_option('active_sitewide_plugins') : [];
    $ordinary = WP_PLUGIN_DIR . '/' . CRONLOUPE_PARTS;
    $is_ordinary = (in_array(CRONLOUPE_PLUGIN, $active, true) || isset($active[CRONLOUPE_PLUGIN]))
        && is_dir($ordinary) && !is_file(WPMU_PLUGIN_DIR . '/' . CRONLOUPE_LOADER);
    $folder = $is_ordinary ? $ordinary : WPMU_PLUGIN_DIR;
    $is_there = is_file("$folder/" . CRONLOUPE_LOADER);
    return [
        'folder' => $folder,
        'version' => $is_there ? get_file_data("$folder/" . CRONLOUPE_LOADER, ['Version'])[0] : '',
        'php_is_too_old' => PHP_VERSION_ID < 70400,
        'files' => array_map('strval', @array_map('file_get_contents', cronloupe_companion_paths($folder))),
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
    $has_tables = $wpdb->query("SELECT 1 FROM `{$wpdb->base_prefix}cronloupe_runs` LIMIT 1") !== false
        && $wpdb->query("SELECT 1 FROM `{$wpdb->base_prefix}cronloupe_days` LIMIT 1") !== false;
    $is_loaded = class_exists('Cronloupe\Companion\Recorder', false);
    return [
        'is_loaded' => $is_loaded,
        'has_tables' => $has_tables && get_site_option('cronloupe_companion'),
        'is_refreshed' => $is_loaded && $has_tables && cronloupe_refresh_web_server(),
    ];
}

/**
 * Returns whether the web server is known to run the files that are there now.
 *
 * Its OPcache may never look at a file twice, and the command line cannot reach that cache. But it does
 * compile a must-use plugin with a new name, which is put there for one request and drops the old code.
 */
function cronloupe_refresh_web_server(): bool
{
    $token = bin2hex(random_bytes(16));
    $files = var_export(array_values(cronloupe_companion_paths(dirname(CRONLOUPE_COMPANION))), true);
    $code = <<<PHP
<?php
if (defined('ABSPATH') && (\$_GET['cronloupe_refresh'] ?? '') === '$token') {
    \$is_fresh = !ini_get('opcache.enable') || ini_get('opcache.validate_timestamps');
    if (function_exists('opcache_invalidate') && @opcache_invalidate(__FILE__, true)) {
        foreach ($files as \$file) {
            \$is_fresh = opcache_invalidate(\$file, true) || \$is_fresh;
        }
    }
    exit(\$is_fresh ? 'fresh $token' : '');
}
PHP;
    $has_folder = is_dir(WPMU_PLUGIN_DIR);
    $has_folder || (@mkdir(WPMU_PLUGIN_DIR) && @chmod(WPMU_PLUGIN_DIR, 0755));
    $file = WPMU_PLUGIN_DIR . '/cronloupe-companion-refresh-' . substr($token, 0, 8) . '.php';
    try {
        // It gets its name only when it is whole, since every request loads it.
        if (!@file_put_contents("$file.new", $code) || !@chmod("$file.new", 0644) || !@rename("$file.new", $file)) {
            return false;
        }
        $url = add_query_arg('cronloupe_refresh', $token, admin_url('admin-ajax.php'));
        $options = ['timeout' => 10, 'sslverify' => apply_filters('https_local_ssl_verify', false, $url)];
        return strpos(wp_remote_retrieve_body(wp_remote_get($url, $options)), "fresh $token") !== false;
    } finally {
        @unlink($file) || @unlink("$file.new");
        $has_folder || @rmdir(WPMU_PLUGIN_DIR);
    }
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
    if (in_array(CRONLOUPE_PLUGIN, $active = (array) get_option('active_plugins'), true)) {
        update_option('active_plugins', array_values(array_diff($active, [CRONLOUPE_PLUGIN])));
    }
    $active = is_multisite() ? (array) get_site_option('active_sitewide_plugins') : [];
    if (isset($active[CRONLOUPE_PLUGIN])) {
        update_site_option('active_sitewide_plugins', array_diff_key($active, [CRONLOUPE_PLUGIN => 0]));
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
