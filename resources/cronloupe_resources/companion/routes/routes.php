<?php
/*
 * The way in over HTTPS. These files are on a site only if it was given the companion with routes.
 *
 * The client is not trusted. Whatever it sends is data for a named command, and each command checks
 * what it may touch.
 */

require_once __DIR__ . '/Gate.php';
require_once __DIR__ . '/Authorising.php';

Cronloupe\Companion\Routes\Gate::open();
add_action(
    'wp_authorize_application_password_request_errors',
    ['Cronloupe\Companion\Routes\Authorising', 'allow'],
    10,
    2
);
