<?php
// Says which of the given hooks have a callback where is_admin() is true.

define('WP_ADMIN', true);

/** admin_init is not fired: plugins run their upgrades there, and a look cannot keep them from writing files. */
function cronloupe_command(array $hooks): array
{
    return array_values(array_filter($hooks, 'has_action'));
}
