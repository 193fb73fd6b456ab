<?php

namespace Cronloupe\Companion;

/** What the record says of how one job has fared lately. */
final class Outcomes
{
    private const LATEST = 20;
    /** The same failure twice among so many runs of a day, with a success between, is one that comes and goes. */
    private const INTERMITTENT_WITHIN = 10;
    private const RESUMED_WITHIN_SECONDS = 3600;
    private const MOST_RUNS_SINCE = 500;

    public float $last_success;
    /** The failed runs since the last success, newest first. */
    public array $failures = [];
    public bool $is_intermittent = false;
    /** The newest run, where the runs had to be read. */
    public ?array $last;

    /**
     * By hook, for these hooks and for all that have failed since yesterday. Null if the record cannot be read.
     * The runs of the $doubtful hooks are read even if the last one was a success.
     */
    public static function of(array $hooks, array $doubtful): ?array
    {
        $ours = 'blog_id = ' . get_current_blog_id() . " AND kind IN ('job', 'action')";
        $failing = Connection::rows(
            'SELECT DISTINCT hook FROM ' . Tables::days() . " WHERE $ours AND day >= " . (time() - 2 * DAY_IN_SECONDS)
            . ' AND failures + request_failures > 0 AND last_run > last_success LIMIT 100'
        );
        $hooks = [...$hooks, ...$doubtful, ...array_map('rawurldecode', array_column($failing ?? [], 'hook'))];
        $found = [];
        foreach (array_unique(array_map('strval', $hooks)) as $hook) {
            $where = "$ours AND hook = " . Connection::literal($hook);
            $sums = 'MAX(last_run) AS run, MAX(last_success) AS success';
            $day = Connection::rows("SELECT $sums FROM " . Tables::days() . " WHERE $where")[0] ?? null;
            $needs_runs = $day && ((float) $day['run'] > (float) $day['success'] || in_array($hook, $doubtful));
            $runs = $needs_runs ? Record::latest($where, self::LATEST) : [];
            if ($day === null || $runs === null) {
                return null;
            }
            $found[$hook] = new self((float) $day['success'], $runs);
        }
        return $found;
    }

    /**
     * Runs whose outside requests all failed count only if they name the same host, and one alone only if its
     * login was refused. A link checker finds dead links as its work. It is known by asking with HEAD, or by its
     * name where no login was refused.
     */
    public function has_failed_in_a_row(int $times): bool
    {
        $last = $this->failures[0] ?? null;
        $is_refused = in_array(401, array_column($last['details']['requests'] ?? [], 'status'), true);
        $times = !$last || Summaries::is_failure($last) || $is_refused ? $times : max($times, 2);
        $runs = array_slice($this->failures, 0, $times);
        $hosts = [];
        foreach (array_filter($runs, fn (array $run): bool => !Summaries::is_failure($run)) as $run) {
            $checks_links = in_array('HEAD', array_column($run['details']['requests'], 'method'), true)
                || (!$is_refused && Patterns::found('checks_links', [$run['hook']]));
            $hosts[] = $checks_links ? [] : array_column($run['details']['requests'], 'host');
        }
        return count($runs) >= $times && (!$hosts || array_intersect($hosts[0], ...$hosts));
    }

    private function __construct(float $last_success, array $runs)
    {
        $this->last_success = $last_success;
        $this->last = $runs[0] ?? null;
        $has_succeeded = false;
        // The kinds of PHP under which the job has passed by hand.
        $by_hand = [];
        // By kind of failure seen so far, whether a success came before it.
        $seen = [];
        foreach ($runs as $place => $run) {
            $run = $place === 0 ? self::as_resumed($run) : $run;
            if (!$run || Summaries::did_nothing($run)) {
                continue;
            }
            $details = $run['details'];
            if (!Summaries::is_failure($run) && !isset($details['all_requests_failed'])) {
                $this->last_success = max($this->last_success, $run['resumed_until'] ?? 0);
                $run['started_by'] === 'cronloupe' ? $by_hand[] = $details['sapi'] ?? '' : $has_succeeded = true;
                $seen = array_fill_keys(array_keys($seen), true);
                continue;
            }
            // Run Now under the command line's limits does not show that the job fits the web server's.
            $hit_a_limit = in_array($run['result'], ['memory', 'timeout', 'killed'], true);
            $has_succeeded = $has_succeeded || ($hit_a_limit ? in_array($details['sapi'] ?? '', $by_hand) : $by_hand);
            $has_succeeded || $this->failures[] = $run;
            if ($place < self::INTERMITTENT_WITHIN && $run['started'] > time() - DAY_IN_SECONDS) {
                $kind = "{$run['result']} " . ($details['error']['file'] ?? '') . ($details['error']['line'] ?? '');
                $this->is_intermittent = $this->is_intermittent || ($seen[$kind] ??= false);
            }
        }
    }

    /**
     * Some backups are built to be killed, and carry on under a hook such as updraft_backup_resume.
     * Such a run ends as its last resumption does. Returns null while one is still to come.
     */
    private static function as_resumed(array $run): ?array
    {
        if (!in_array($run['result'], ['killed', 'timeout'], true) || $run['plugin'] === '') {
            return $run;
        }
        foreach ((array) Connection::borrow(fn () => get_option('cron')) as $time => $due) {
            $is_soon = is_int($time) && abs($time - time()) < self::RESUMED_WITHIN_SECONDS;
            $hooks = $is_soon ? Patterns::found('resumes', array_keys((array) $due)) : [];
            if (in_array($run['plugin'], array_map([Callbacks::class, 'owner'], $hooks), true)) {
                return null;
            }
        }
        $same = Connection::pairs(['blog_id' => get_current_blog_id(), 'plugin' => $run['plugin']], ' AND ');
        $since = Record::latest("$same AND id > " . (int) $run['id'], self::MOST_RUNS_SINCE) ?? [];
        $later = $since[key(Patterns::found('resumes', array_column($since, 'hook'))) ?? -1] ?? null;
        return $later ? $later + ['resumed_until' => $later['started'] + $later['seconds']] : $run;
    }
}
