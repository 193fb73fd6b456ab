<?php
// Describes the site's code, for the hooks that are given.

function cronloupe_command(array $hooks): array
{
    return cronloupe_site_code($hooks);
}
