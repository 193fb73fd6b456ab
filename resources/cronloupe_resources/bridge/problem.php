<?php
// A PHP error as it is reported. The companion has a copy of this file.

function cronloupe_problem(string $kind, string $message, string $file = '', int $line = 0): array
{
    // A stack trace shows arguments, and a syntax error quotes its line: both can hold passwords.
    $message = explode("\nStack trace:", $message)[0];
    if (basename($file) === 'wp-config.php' && strpos($message, 'syntax error') === 0) {
        $message = 'syntax error';
    }
    $message = cronloupe_without(substr($message, 0, 4000), cronloupe_site_secrets());
    return ['kind' => $kind, 'message' => $message, 'file' => $file, 'line' => $line];
}

/** The values of the constants and environment variables that are named like a password or a key. */
function cronloupe_site_secrets(): array
{
    $is_secret = '~PASS(WORD|WD|PHRASE)|SECRET|TOKEN|CREDENTIAL|(?<!BY|COM)PASS(?![A-Z])|(?<!^|^OLD)PWD'
        . '|(KEYS?|SALT|[_-]PW|[_-]PIN|[_-]DSN|LICEN[CS]E|[_-]AUTH)[_\d]*$~i';
    $secrets = [];
    $note = function ($value, $name) use ($is_secret, &$secrets) {
        if ((is_string($value) || is_int($value)) && strlen("$value") >= 4 && preg_match($is_secret, "$name")) {
            $secrets[] = "$value";
        }
    };
    $environment = PHP_VERSION_ID >= 70100 && function_exists('getenv') ? getenv() : [];
    $settings = [get_defined_constants(true)['user'] ?? [], $_ENV, $environment];
    array_walk_recursive($settings, $note);
    return $secrets;
}

/** Replaces each value with stars, also where the text has it URL-encoded, in JSON, or cut short. */
function cronloupe_without(string $text, array $values): string
{
    $spans = [];
    foreach (array_unique($values) as $value) {
        $value = substr($value, 0, max(strlen($text), 15));
        // The cut may have split a character, which JSON would refuse.
        $json = json_encode($value) ?: (string) json_encode(rtrim($value, "\x80..\xff"));
        $spellings = [$value, rawurlencode($value), urlencode($value), substr($json, 1, -1) ?: $value];
        foreach (array_unique($spellings) as $spelling) {
            // PHP's stack traces quote 15 bytes of an argument, which is enough to know it by.
            for ($at = 0; ($at = strpos($text, substr($spelling, 0, 15), $at)) !== false; $at = $end) {
                // XOR gives NUL for as long as the two agree.
                $end = $at + strspn(substr($text, $at) ^ $spelling, "\0");
                $spans[] = [$at, $end];
            }
        }
    }
    return cronloupe_starred($text, $spans);
}

/** Each span is a start and an end. Spans that touch become one group of stars. */
function cronloupe_starred(string $text, array $spans): string
{
    sort($spans);
    $masked = '';
    $done = 0;
    foreach ($spans as list($start, $end)) {
        if ($start > $done || $masked === '') {
            $masked .= substr($text, $done, $start - $done) . '****';
        }
        $done = max($done, $end);
    }
    return $masked . substr($text, $done);
}

/** The innermost calls of a backtrace, without their arguments and without Cronloupe's own calls. */
function cronloupe_trace(array $frames): array
{
    $trace = [];
    foreach ($frames as $frame) {
        // An anonymous class has its file's name after a NUL.
        $call = explode("\0", $frame['class'] ?? '')[0] . ($frame['type'] ?? '') . ($frame['function'] ?? '');
        $file = strtr($frame['file'] ?? '', '\\', '/');
        if (stripos($call, 'cronloupe') !== 0 && strpos($file, '/cronloupe-companion/') === false) {
            $root = strtr(realpath(ABSPATH), '\\', '/') . '/';
            $file = strpos($file, $root) === 0 ? substr($file, strlen($root)) : $file;
            $trace[] = ['call' => substr($call, 0, 200), 'file' => $file, 'line' => (int) ($frame['line'] ?? 0)];
        }
        if (count($trace) === 20) {
            break;
        }
    }
    return $trace;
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
