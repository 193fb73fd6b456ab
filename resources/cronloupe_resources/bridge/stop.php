<?php
// Ends an earlier bridge process, which sudo or a container may have shielded from our signal.
// Returns whether it is known to be gone.

function cronloupe_command(array $data): bool
{
    $pid = $data['pid'];
    $can_signal = function_exists('posix_kill');
    if ($pid <= 1) {
        return false; // It had a container of its own, and this is another.
    }
    if (strpos((string) @file_get_contents('/proc/self/cmdline'), Cronloupe_Bridge::$request['mark']) !== 0) {
        // Nothing here proves that the number is still that process's, so only look.
        return $can_signal && !posix_kill($pid, 0) && posix_get_last_error() === 3;
    }
    for ($tries = 0; $tries < 100; $tries++) {
        if (strpos((string) @file_get_contents("/proc/$pid/cmdline"), $data['mark']) !== 0) {
            return true;
        }
        if (!$can_signal || !posix_kill($pid, $tries < 40 ? 15 : 9)) {
            return false;
        }
        usleep(50000);
    }
    return false;
}
