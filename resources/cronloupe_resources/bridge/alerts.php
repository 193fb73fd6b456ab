<?php
// Has the companion check its deadlines and send what is due.

function cronloupe_command(): void
{
    do_action('cronloupe_check');
}
