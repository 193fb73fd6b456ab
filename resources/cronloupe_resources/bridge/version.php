<?php
// Needs no WordPress: it shows that PHP can run the script at all.

function cronloupe_command($unused): string
{
    return PHP_VERSION;
}
