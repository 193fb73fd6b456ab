<?php
// Fires one hook that need not be scheduled.

function cronloupe_command(array $data)
{
    Cronloupe_Job::run(function () use ($data) {
        do_action_ref_array($data['hook'], unserialize($data['args']));
    });
    return 'done';
}
