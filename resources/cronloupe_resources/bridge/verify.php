<?php
// Whether each hash is the site's own for its text.

function cronloupe_command(array $pairs): array
{
    return array_map(function (array $pair): bool {
        return hash_equals(wp_hash($pair[0]), $pair[1]);
    }, $pairs);
}
