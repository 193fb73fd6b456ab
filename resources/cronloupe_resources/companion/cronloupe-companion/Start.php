<?php

namespace Cronloupe\Companion;

/** One start of cron. It counts only if it reaches the jobs, so its row says what ended it before that. */
final class Start
{
    private const INNOCENT = ['', 'WordPress', 'PHP', 'Cronloupe Companion', 'cronloupe-companion'];
    private const STUCK_SECONDS = 900;

    public int $jobs = 0;
    /** Known before the process is over, when something has called wp_die or wp_redirect. */
    public ?Ending $ending = null;
    private array $row;
    private int $id;
    private ?Callbacks $watched = null;

    public function __construct(array $fields)
    {
        $this->row = ['kind' => 'start'] + $fields;
        $this->id = Record::add($this->row + ['details' => Usage::limits()]);
        add_filter('wp_redirect', function ($location) {
            if (is_string($location) && $location && !$this->has_reached_jobs()) {
                $target = explode('?', $location)[0];
                $this->ending = Ending::in_call_of('wp_redirect', 'redirect', 'redirect', $target);
            }
            return $location;
        }, PHP_INT_MAX);
        cronloupe_companion_resets();
        did_action('wp_loaded') || $this->watch_for_another_exit();
    }

    /** $crash is PHP's fatal error, unless that happened inside a job and is on the job's row. */
    public function finish(?Ending $crash): void
    {
        $details = ['jobs' => $this->jobs, 'reached' => $this->has_reached_jobs()] + Usage::limits();
        $ending = $crash ?? ($details['reached'] ? new Ending('ok') : $this->ending ?? self::bare_exit());
        $details += $ending->details() + ['resets' => cronloupe_companion_resets()];
        if (!$details['reached']) {
            $details['during'] = (string) current(array_diff($GLOBALS['wp_current_filter'], ['shutdown']));
            $suspects = $details['error']['plugin'] || $crash ? [] : $this->suspects($details['during']);
            count($suspects) === 1 ? $details['error']['plugin'] = $suspects[0] : $details['suspects'] = $suspects;
        }
        $row = ['result' => $ending->result, 'seconds' => microtime(true) - $this->row['started']];
        $row += ['details' => array_filter($details, fn ($value): bool => $value !== [])] + $this->row;
        Record::close($this->id, $row);
        Summaries::count($row);
    }

    /** Whether this start shows that cron works. One that leaves overdue events without running any does not. */
    public function has_worked(): bool
    {
        $is_stuck = fn (): bool => (key(wp_get_ready_cron_jobs()) ?? time()) < time() - self::STUCK_SECONDS;
        return $this->has_reached_jobs() && $this->row['started_by'] !== 'cronloupe'
            && ($this->jobs || Connection::borrow($is_stuck) === false);
    }

    public function blog(): int
    {
        return $this->row['blog_id'];
    }

    private function has_reached_jobs(): bool
    {
        return $this->jobs || (did_action('wp_loaded') && !doing_action('wp_loaded'));
    }

    private static function bare_exit(): Ending
    {
        foreach (preg_grep('~^location:~i', headers_list()) as $header) {
            return new Ending('redirect', ['redirect', explode('?', trim(substr($header, strlen('location:'))))[0]]);
        }
        return new Ending('exit', ['exit', '']);
    }

    /** A bare exit leaves no backtrace. It was in one of the callbacks at the priority that had its turn. */
    private function suspects(string $during): array
    {
        if ($during === '') {
            $files = get_included_files();
            return array_diff([cronloupe_companion_owner(end($files))], self::INNOCENT);
        }
        $hook = $GLOBALS['wp_filter'][$during];
        $known = $this->watched->current ?? null;
        $entries = $known ? [['function' => $known]] : $hook->callbacks[$hook->current_priority()] ?? [];
        return array_values(array_diff(Callbacks::owners($entries), self::INNOCENT));
    }

    /** If the last start ended in a bare exit, this one watches that hook, to name the very callback. */
    private function watch_for_another_exit(): void
    {
        $same = array_intersect_key($this->row, ['blog_id' => 0, 'kind' => 0, 'started_by' => 0]);
        $last = Record::latest(Connection::pairs($same, ' AND '), 1)[0]['details'] ?? [];
        if (!empty($last['during']) && empty($last['error']['file'])) {
            add_filter($last['during'], function ($passed_on = null) use ($last) {
                $this->watched ??= new Callbacks($last['during']);
                return $passed_on;
            }, PHP_INT_MIN);
        }
    }
}
