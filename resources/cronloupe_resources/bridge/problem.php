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
