<?php

namespace Cronloupe\Companion\Routes;

use WP_Error;

/** Two objections of WordPress's own authorisation page that do not apply to Cronloupe. */
final class Authorising
{
    private const APP_ID = '6b1f0c7e-52a4-4d39-9c8e-0c70f1a9e3d2';

    public static function allow(WP_Error $error, array $request): void
    {
        if (($request['app_id'] ?? '') !== self::APP_ID) {
            return;
        }
        // Older versions take no http:// address, even one that never leaves the user's computer.
        $addresses = [$request['success_url'] ?? '', $request['reject_url'] ?? ''];
        $loopback = '~^http://127\.0\.0\.1:\d+/[\w?=-]*\z~';
        if (!preg_grep($loopback, array_filter($addresses, 'is_string'), PREG_GREP_INVERT)) {
            $error->remove('invalid_redirect_scheme');
        }
        // Behind basic authentication the password travels in a header of its own.
        add_filter('wp_is_site_protected_by_basic_auth', '__return_false');
    }
}
