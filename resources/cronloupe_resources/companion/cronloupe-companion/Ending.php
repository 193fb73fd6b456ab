<?php

namespace Cronloupe\Companion;

use Throwable;
use WP_Error;

/** How a run or a start ended, as the `result` and the `details` of its row. */
final class Ending
{
    private const FATAL_RESULTS = [
        'Allowed memory size of' => 'memory',
        'Out of memory' => 'memory',
        'Maximum execution time of' => 'timeout',
        'Uncaught ' => 'exception',
    ];

    public string $result;
    /** A kind, a message, a file and a line. */
    private ?array $problem;
    private array $frames;

    public function __construct(string $result, ?array $problem = null, array $frames = [])
    {
        $this->result = $result;
        $this->problem = $problem;
        $this->frames = $frames;
    }

    public static function of_exception(Throwable $thrown): self
    {
        $message = 'Uncaught ' . explode("\0", get_class($thrown))[0] . ': ' . $thrown->getMessage();
        $problem = ['Fatal error', $message, $thrown->getFile(), $thrown->getLine()];
        return new self('exception', $problem, $thrown->getTrace());
    }

    /** Null unless PHP's last error is one that ends it. */
    public static function of_last_error(): ?self
    {
        $error = error_get_last();
        if (!$error || !cronloupe_companion_is_fatal($error['type'])) {
            return null;
        }
        $result = 'fatal';
        foreach (self::FATAL_RESULTS as $start => $meaning) {
            $result = strpos($error['message'], $start) === 0 ? $meaning : $result;
        }
        $message = str_replace(" in {$error['file']}:{$error['line']}", '', $error['message']);
        $frame = '~^#\d+ (?<file>[^\n(]+)\((?<line>\d+)\): (?<function>[\w\\\\:>{}@-]+)~m';
        preg_match_all($frame, (string) strstr($message, "\nStack trace:"), $frames, PREG_SET_ORDER);
        return new self($result, ['Fatal error', $message, $error['file'], $error['line']], $frames);
    }

    /** Takes wp_die's own arguments. Without a message, or with a status that is no error, it is a bare exit. */
    public static function of_wp_die($message, $args): self
    {
        $status = is_array($args) && is_numeric($args['response'] ?? null) ? (int) $args['response'] : 0;
        $text = $message instanceof WP_Error ? $message->get_error_message() : $message;
        $words = is_scalar($text) ? trim(html_entity_decode(strip_tags((string) $text))) : '';
        $is_error = $status ? $status >= 400 : $message instanceof WP_Error || $words;
        return self::in_call_of('wp_die', $is_error ? 'died' : 'exit', 'wp_die', $words);
    }

    /** An ending at the place from which a function that is now running was called. */
    public static function in_call_of(string $function, string $result, string $kind, string $message): self
    {
        $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 50);
        while ($frames && $frames[0]['function'] !== $function) {
            array_shift($frames);
        }
        return new self($result, [$kind, $message, $frames[0]['file'] ?? '', $frames[0]['line'] ?? 0], $frames);
    }

    /** $args are the job's, which are masked wherever the message quotes them. */
    public function details(array $args = []): array
    {
        if (!$this->problem) {
            return [];
        }
        $error = self::described($this->problem, $args, 1000) + ['plugin' => $this->plugin()];
        return ['error' => $error + array_filter(['trace' => cronloupe_companion_trace($this->frames)])];
    }

    public static function described(array $problem, array $args, int $length): array
    {
        // The arguments go first, since only the start of a long message is kept.
        $problem[1] = Masking::apply(substr(explode("\nStack trace:", $problem[1])[0], 0, 4000), $args);
        $found = cronloupe_companion_problem(...$problem);
        $found['message'] = substr($found['message'], 0, $length);
        $found['file'] = cronloupe_companion_below(wp_normalize_path($found['file']), ABSPATH) ?? $found['file'];
        return $found;
    }

    /** The innermost plugin or theme among the calls. WordPress's own code fails for what it was given. */
    private function plugin(): string
    {
        foreach (array_filter([$this->problem[2] ?? '', ...array_column($this->frames, 'file')]) as $file) {
            $file = preg_replace("~\(\d+\) : eval\(\)'d code.*~", '', $file);
            $owner = quietly(fn (): string => cronloupe_companion_owner(wp_normalize_path($file)));
            if ($owner && $owner !== 'WordPress' && strpos($file, 'cronloupe-companion') === false) {
                return $owner;
            }
        }
        return '';
    }
}
