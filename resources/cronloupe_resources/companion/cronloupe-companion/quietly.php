<?php

namespace Cronloupe\Companion;

use Throwable;

/**
 * Returns what $work returns, or null if it throws. Nothing that goes wrong in it reaches the site's
 * error handler, its log, or error_get_last(), where WordPress looks for a job's fatal error.
 */
function quietly(callable $work)
{
    set_error_handler(static fn (): bool => true);
    try {
        return $work();
    } catch (Throwable $failure) {
        return null;
    } finally {
        restore_error_handler();
    }
}
