<?php

namespace Cronloupe\Companion;

use Throwable;

/** How a job or a process ended, as the `result` and `details` of its row. */
final class Ending
{
    private const RESULTS = [
        'Allowed memory size of' => 'memory',
        'Out of memory' => 'memory',
        'Maximum execution time of' => 'timeout',
        'Uncaught ' => 'exception',
    ];

    public string $result;
    private ?array $problem;

    public function __construct(string $result, ?array $problem = null)
    {
        $this->result = $result;
        $this->problem = $problem;
    }

    public static function of_exception(Throwable $thrown): self
    {
        $message = 'Uncaught ' . explode("\0", get_class($thrown))[0] . ': ' . $thrown->getMessage();
        return new self('exception', ['Fatal error', $message, $thrown->getFile(), $thrown->getLine()]);
    }

    /** Null unless PHP's last error is one that ends it. */
    public static function of_last_error(): ?self
    {
        $error = error_get_last();
        if (!$error || !cronloupe_companion_is_fatal($error['type'])) {
            return null;
        }
        $result = 'fatal';
        foreach (self::RESULTS as $start => $meaning) {
            $result = strpos($error['message'], $start) === 0 ? $meaning : $result;
        }
        $message = str_replace(" in {$error['file']}:{$error['line']}", '', $error['message']);
        return new self($result, ['Fatal error', $message, $error['file'], $error['line']]);
    }

    public function details(array $args = []): array
    {
        return $this->problem ? ['error' => self::described($this->problem, $args, 1000)] : [];
    }

    /** `$problem` is a kind, a message, a file and a line. */
    public static function described(array $problem, array $args, int $length): array
    {
        $found = cronloupe_companion_problem(...$problem);
        $found['message'] = substr(Masking::apply($found['message'], $args), 0, $length);
        $found['file'] = cronloupe_companion_below(wp_normalize_path($found['file']), ABSPATH) ?? $found['file'];
        return $found;
    }
}
