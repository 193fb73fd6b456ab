<?php
// WordPress runs this when the plugin is deleted. A must-use copy that is active keeps the record.

$forgetting = __DIR__ . '/cronloupe-companion/forget.php';
if (defined('WP_UNINSTALL_PLUGIN') && !defined('CRONLOUPE_COMPANION') && is_readable($forgetting)) {
    require_once $forgetting;
    cronloupe_companion_forget();
}
