<?php

namespace Cronloupe\Companion;

/** Where this WordPress lives. A setting that names another place came with a copy of the database. */
final class Place
{
    /** An SQL expression that tells one database server from another. The app has the same. */
    public const SERVER = "SHA2(CONCAT_WS(':', @@hostname, @@port, @@datadir), 256)";

    /** As `place_of` in the app has it. */
    public static function database(): string
    {
        global $wpdb;
        return md5(strtolower(($wpdb instanceof \WP_SQLite_DB ? '' : DB_NAME) . "/$wpdb->prefix"));
    }

    /** The stored address, in hex, so that a search and replace passes over it. */
    public static function address(): string
    {
        return bin2hex(trim((string) (wp_load_alloptions()['siteurl'] ?? get_option('siteurl'))));
    }

    /** This costs a query. It is empty if the server does not say. */
    public static function server(): string
    {
        global $wpdb;
        if ($wpdb instanceof \WP_SQLite_DB) {
            return md5(defined('FQDB') ? FQDB : ABSPATH);
        }
        $was_suppressing = $wpdb->suppress_errors();
        $server = $wpdb->get_var('SELECT ' . self::SERVER);
        $wpdb->suppress_errors($was_suppressing);
        return (string) $server;
    }

    /** The WP_ENVIRONMENT_TYPE that the site declares. WordPress would say "production" where it declares none. */
    public static function environment(): string
    {
        $variable = function_exists('getenv') ? getenv('WP_ENVIRONMENT_TYPE') : '';
        return (string) (defined('WP_ENVIRONMENT_TYPE') ? WP_ENVIRONMENT_TYPE : $variable);
    }
}
