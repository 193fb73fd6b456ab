<?php

namespace Cronloupe\Companion;

/** The subjects and texts of the site's messages. Errors come from the record, where they are already masked. */
final class Wording
{
    private const RESULTS = [
        'exception' => 'crashed',
        'fatal' => 'crashed',
        'memory' => 'ran out of memory',
        'timeout' => 'ran into the time limit',
        'died' => 'stopped with an error',
        'killed' => 'never finished: its process was killed, or crashed',
        'redirect' => 'was ended by a redirect',
        'exit' => 'was ended by a call of exit',
    ];
    /** Cronloupe pauses an event by moving it a century ahead. */
    private const PAUSED_BEYOND = 50 * YEAR_IN_SECONDS;

    public static function failed(string $hook, Outcomes $job): array
    {
        $run = $job->failures[0];
        $times = count($job->failures) > 1 ? ' ' . count($job->failures) . ' times in a row' : '';
        $lines = ['Its run at ' . self::time($run['started']) . ' ' . self::ending($run), self::last_success($job)];
        return self::message(self::name($hook, $run) . " has failed$times", ...$lines);
    }

    public static function missed(string $hook, Outcomes $job, int $deadline): array
    {
        $run = Record::latest(Connection::pairs(['blog_id' => get_current_blog_id(), 'hook' => $hook], ' AND '), 1);
        $lines = ['It had to succeed by ' . self::time($deadline) . '.', self::last_success($job)];
        $lines[] = Connection::borrow(fn (): string => self::cause($hook, $run[0] ?? null, $deadline));
        return self::message(self::name($hook, $run[0] ?? null) . ' has missed its deadline', ...$lines);
    }

    public static function recovered(string $hook, Outcomes $job): array
    {
        $text = 'It succeeded at ' . self::time($job->last_success) . '.';
        return self::message(self::name($hook, $job->last) . ' has recovered', $text);
    }

    public static function capped(int $cap): array
    {
        return self::message(
            'More has happened than the site may report today',
            "It has sent $cap messages within a day, which is its limit. What is still wrong then will be reported"
            . ' tomorrow. Open Cronloupe to see it now.'
        );
    }

    public static function test(): array
    {
        return self::message('This is a test from Cronloupe', 'The site itself sent it, as it will if a job fails.');
    }

    public static function site(): string
    {
        return html_entity_decode((string) get_option('blogname'), ENT_QUOTES) ?: (string) get_option('home');
    }

    private static function message(string $subject, ?string ...$lines): array
    {
        return ['subject' => $subject, 'text' => implode("\n", array_filter($lines))];
    }

    /** Empty where nothing shows why. */
    private static function cause(string $hook, ?array $run, int $deadline): string
    {
        // Not _get_cron_array, which rewrites a row that has lost its version.
        $times = array_keys(array_filter((array) get_option('cron'), fn ($due): bool => isset($due[$hook])));
        if (isset($run['details']['paused']) || ($times && min($times) > time() + self::PAUSED_BEYOND)) {
            return 'It is paused.';
        }
        if (!$times && ($run['kind'] ?? '') === 'job') {
            return 'It has no event any more: that was deleted, or has ended.';
        }
        if (isset($run['details']['no_callback'])) {
            return 'Its event fires, but nothing listens to it. Its plugin may be inactive.';
        }
        if ($times && min($times) > time()) {
            return 'Its next run is not due until ' . self::time(min($times)) . '.';
        }
        $ours = 'blog_id = ' . get_current_blog_id() . " AND kind = 'start' AND started_by <> 'cronloupe'";
        $start = Record::latest($ours, 1)[0] ?? null;
        if ($start && Summaries::is_failure($start)) {
            return 'The last start of cron did not get through its jobs. It ' . self::ending($start);
        }
        if (!$start || $start['started'] < min([$deadline, ...$times])) {
            return 'Cron has not started' . ($start ? ' since ' . self::time($start['started']) : '') . '.';
        }
        return $times || $run ? '' : 'It has no event, and no run of it is on record.';
    }

    private static function ending(array $run): string
    {
        if (!Summaries::is_failure($run)) {
            $request = $run['details']['requests'][0];
            $answer = $request['error'] ?? "HTTP {$request['status']}";
            return "got no good answer to any of its outside requests.\n{$request['host']}: $answer";
        }
        $error = ($run['details']['error'] ?? []) + ['message' => '', 'file' => '', 'plugin' => ''];
        $place = $error['file'] ? " in {$error['file']} on line {$error['line']}" : '';
        $whose = $error['plugin'] && $error['plugin'] !== $run['plugin'] ? " ({$error['plugin']})" : '';
        return trim((self::RESULTS[$run['result']] ?? 'failed') . ".\n{$error['message']}$place$whose");
    }

    private static function name(string $hook, ?array $run): string
    {
        return empty($run['plugin']) ? $hook : "$hook ({$run['plugin']})";
    }

    private static function last_success(Outcomes $job): string
    {
        return $job->last_success ? 'It last succeeded at ' . self::time($job->last_success) . '.'
            : 'No success of it is on record.';
    }

    private static function time(float $time): string
    {
        return gmdate('H:i \U\T\C \o\n j F Y', (int) $time);
    }
}
