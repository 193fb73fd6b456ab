<?php
// Signs texts with the site's own keys, which never leave the server.

function cronloupe_command(array $texts): array
{
    return array_map('wp_hash', $texts);
}
