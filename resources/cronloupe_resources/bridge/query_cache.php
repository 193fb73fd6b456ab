<?php
// A db.php that caches queries drops them when a write passes through it. This write changes nothing.

function cronloupe_command(): bool
{
    global $wpdb;
    if (!Cronloupe_Bridge::may_cache_queries()) {
        return false;
    }
    $wpdb->query("UPDATE $wpdb->options SET option_name = option_name WHERE option_name = 'cronloupe_none'");
    if (is_multisite()) {
        $wpdb->query("UPDATE $wpdb->sitemeta SET meta_key = meta_key WHERE meta_key = 'cronloupe_none'");
    }
    return true;
}
