<?php
// WordPress runs this when the plugin is deleted. A must-use copy that is active keeps the record.

if (defined('WP_UNINSTALL_PLUGIN') && !defined('CRONLOUPE_COMPANION')) {
    require_once __DIR__ . '/cronloupe-companion/forget.php';
    cronloupe_companion_forget();
}
