<?php
// A PHP error as it is reported. The companion has a copy of this file.

function cronloupe_problem(string $kind, string $message, string $file = '', int $line = 0): array
{
    // A stack trace shows arguments, and a syntax error quotes its line: both can hold passwords.
    $message = explode("\nStack trace:", $message)[0];
    if (basename($file) === 'wp-config.php' && strpos($message, 'syntax error') === 0) {
        $message = 'syntax error';
    }
    return ['kind' => $kind, 'message' => substr($message, 0, 4000), 'file' => $file, 'line' => $line];
}

function cronloupe_is_fatal(int $level): bool
{
    $fatal = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR;
    return (bool) ($level & $fatal);
}

function cronloupe_error_kind(int $level): string
{
    if ($level & (E_DEPRECATED | E_USER_DEPRECATED)) {
        return 'Deprecated';
    }
    return $level & (E_NOTICE | E_USER_NOTICE) ? 'Notice' : 'Warning';
}

/**
 * Tells $note of each error, then passes it to the site's own handler. Returns the handler that it set.
 *
 * The site's may have asked for only some levels, and throw on whatever it gets. PHP does not say which, but
 * lends them: unsetting a handler keeps its levels, and a handler that ends with none set is put back.
 */
function cronloupe_watch_errors(callable $note): Closure
{
    $handler = function (...$error) use ($note, &$earlier, &$needs_levels) {
        if ($needs_levels) {
            $needs_levels = false;
            restore_error_handler();
            set_error_handler(null);
            return true;
        }
        $note(...$error);
        return $earlier ? $earlier(...$error) : false;
    };
    $earlier = set_error_handler($handler);
    if ($needs_levels = (bool) $earlier) {
        trigger_error('Only the handler above sees this.');
    }
    return $handler;
}
