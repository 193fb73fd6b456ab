<?php

namespace Cronloupe\Companion;

use Closure;

/** Compares the record with what the app has asked for, and has one message sent for each problem and recovery. */
final class Alerts
{
    private const FAILURES_IN_A_ROW = 3;
    private const DAILY_CAP = 20;
    /** A problem of a job that nobody expects, and that has stopped running, is forgotten after this long. */
    private const FORGET_SECONDS = 30 * DAY_IN_SECONDS;
    private const BUSY_SECONDS = 120;

    private AlertOptions $options;
    private Outbox $outbox;
    /** When something will be due: a deadline, a retry, or the end of a snooze. */
    private array $due_times = [];

    /**
     * Checks the current site. A process that ran jobs passes $cron_works, which tells whether it was a start
     * of cron that did its work. Any other caller has already made sure that no visitor waits.
     */
    public static function check(?Closure $cron_works = null): void
    {
        quietly(static function () use ($cron_works): void {
            if ($options = AlertOptions::read()) {
                $times = $options->alerts || $options->expected ? (new self($options))->run($cron_works) : [];
                $options->set_next_check($times ? (string) max((int) min($times), 1) : null);
            }
        });
    }

    private function __construct(AlertOptions $options)
    {
        $this->options = $options;
        $this->outbox = new Outbox($options);
    }

    /** Returns the times at which to check again. */
    private function run(?Closure $cron_works): array
    {
        [$options, $now] = [$this->options, time()];
        $state = &$options->state;
        $before = $state;
        $later = [$now + self::BUSY_SECONDS];
        $is_busy = abs($now - ($state['sending_since'] ?? 0)) < self::BUSY_SECONDS;
        $jobs = $is_busy ? null : Outcomes::of(array_keys($options->expected), array_keys($state['problems']));
        if ($jobs === null) {
            return $later;
        }
        $expected = array_intersect_key($jobs, $options->expected);
        $state['successes'] = array_map(fn (Outcomes $job): int => (int) $job->last_success, $expected);
        $state['is_copy'] = $options->alerts && $this->is_copy();
        $state['claim'] = $options->alerts['claim'] ?? '';
        $is_silenced = class_exists(Silence::class, false) && Silence::is_on();
        $may_send = $options->alerts && !$state['is_copy'] && !$is_silenced;
        if ($may_send && $this->outbox->channels()) {
            array_map([$this, 'judge'], array_map('strval', array_keys($jobs)), $jobs);
        } else {
            $state['problems'] = [];
        }
        $deliveries = $may_send ? $this->outbox->due($expected, $cron_works) : [];
        // A job may have run inside someone's request, as an action does from wp-admin.
        if ($deliveries && $cron_works && !Response::finish()) {
            [$deliveries, $this->due_times[]] = [[], $now];
        }
        unset($state['sending_since']);
        if ($deliveries || $state != $before) {
            $state += $deliveries ? ['sending_since' => $now] : [];
            // Only the process that saves the state may send. It is saved after each delivery, in case PHP dies.
            if (!$options->save_state()) {
                return $later;
            }
            $this->outbox->send($deliveries);
            unset($state['sending_since']);
            $options->save_state();
        }
        return $may_send ? [...$this->due_times, ...$this->outbox->retry_times()] : [];
    }

    private function judge(string $hook, Outcomes $job): void
    {
        $rule = $this->options->expected[$hook] ?? null;
        $counted_from = (int) max($job->last_success, $rule['since'] ?? 0);
        $deadline = $rule ? $counted_from + $rule['every'] + ($rule['grace'] ?? 0) : PHP_INT_MAX;
        $is_late = time() > $deadline;
        if ($rule && !$is_late) {
            $this->due_times[] = $deadline + 1;
        }
        $problems = &$this->options->state['problems'];
        if (isset($problems[$hook])) {
            $problems = $this->has_ended($hook, $job, $is_late) ? array_diff_key($problems, [$hook => 0]) : $problems;
            return;
        }
        $is_news = $job->failures && $job->failures[0]['started'] >= (($rule ?? $this->options->alerts)['since'] ?? 0);
        $times = max((int) ($this->options->alerts['failures'] ?? self::FAILURES_IN_A_ROW), 1);
        $has_failed = $is_news && $job->has_failed_in_a_row($rule ? 1 : $times);
        if (($has_failed || $is_late) && !$this->is_snoozed($hook, $job)) {
            $words = $has_failed ? Wording::failed($hook, $job) : Wording::missed($hook, $job, $deadline);
            $problem = ['reason' => $has_failed ? 'failed' : 'missed', 'since' => time()];
            if ($this->tell('problem', $words + ['hook' => $hook] + $problem)) {
                $problems[$hook] = $problem + ['success' => $job->last_success];
            }
        }
    }

    /** A problem ends with a recovery, which is told, or without a word once nobody expects the job to run. */
    private function has_ended(string $hook, Outcomes $job, bool $is_late): bool
    {
        $problem = $this->options->state['problems'][$hook];
        // The stored time may have lost some digits in JSON.
        $has_succeeded = $job->last_success > $problem['success'] + 0.001;
        if ($has_succeeded && !$job->failures && !$job->is_intermittent && !$is_late) {
            return $this->tell('recovery', Wording::recovered($hook, $job) + ['hook' => $hook] + $problem);
        }
        $has_stopped = ($job->last['started'] ?? 0) < time() - self::FORGET_SECONDS;
        return !isset($this->options->expected[$hook]) && ($problem['reason'] === 'missed' || $has_stopped);
    }

    /** Returns false where the day's cap is reached. The news then waits, and is told if it still holds. */
    private function tell(string $type, array $message): bool
    {
        $cap = max((int) ($this->options->alerts['daily_cap'] ?? self::DAILY_CAP), 1);
        $sent = $this->outbox->times_today('problem', 'recovery');
        if (count($sent) < $cap) {
            $this->outbox->add($type, $message);
            return true;
        }
        $this->outbox->times_today('cap') || $this->outbox->add('cap', Wording::capped($cap));
        $this->due_times[] = min($sent) + DAY_IN_SECONDS;
        return false;
    }

    /** A snooze ends with its problem, while a problem that is ignored stays so. */
    private function is_snoozed(string $hook, Outcomes $job): bool
    {
        foreach ($this->options->snoozes as $snooze) {
            $until = (int) ($snooze['until'] ?? 0);
            $lasts = !empty($snooze['is_ignore']) || $job->last_success <= ($snooze['since'] ?? 0);
            if (($snooze['hook'] ?? '') === $hook && $lasts && (!$until || $until > time())) {
                $until && $this->due_times[] = $until;
                return true;
            }
        }
        return false;
    }

    /**
     * A copy may even have the same database name and address. It then declares another environment, or has
     * another database server along with another folder or WP_HOME. Either of those two alone is a normal change.
     */
    private function is_copy(): bool
    {
        $alerts = $this->options->alerts;
        if (($alerts['place'] ?? '') !== Place::database() || ($alerts['address'] ?? '') !== Place::address()) {
            return true;
        }
        $now = [
            'claim' => $alerts['claim'] ?? '',
            'environment' => Place::environment() ?: 'production',
            'server' => Connection::is_shared() ? Connection::borrow([Place::class, 'server'])
                : Connection::value('SELECT ' . Place::SERVER),
            'code' => md5(realpath(ABSPATH) . (defined('WP_HOME') ? WP_HOME : '')),
        ];
        $changes = array_diff_assoc($now, $this->options->state['home'] ?? []);
        $is_copy = !isset($changes['claim'])
            && (isset($changes['environment']) || isset($changes['server'], $changes['code']));
        $is_copy || $this->options->state['home'] = $now;
        return $is_copy;
    }
}
