<?php

namespace Cronloupe\Companion;

use Closure;
use Throwable;

/**
 * Follows Action Scheduler's actions, each as a run of its own hook and plugin.
 *
 * A queue may work off thousands in one process. All are counted in the summaries, but of each hook
 * only the first few, a few later failures and the last one get a row.
 */
final class Queue
{
    private const ROWS_OF_EACH_HOOK = 5;
    private const SAVE_EVERY_SECONDS = 5;

    public ?Run $run = null;
    /** Makes the run, given the hook, the arguments, the due time, the details and whether it gets an open row. */
    private Closure $begin;
    private Closure $on_finished;
    private ?int $next_id = null;
    /** By hook, how many actions have begun, and how many later failures have got a row. */
    private array $begun = [];
    private array $failures = [];
    /** By hook, the row of the latest action, if that has not been written. */
    private array $unwritten = [];
    private float $saved_at = 0.0;

    public function __construct(Closure $begin, Closure $on_finished)
    {
        $this->begin = $begin;
        $this->on_finished = $on_finished;
        add_action('action_scheduler_begin_execute', function ($id): void {
            $this->next_id = $this->run ? null : (int) $id;
        }, PHP_INT_MAX);
        add_filter('action_scheduler_stored_action_instance', [$this, 'on_fetched'], PHP_INT_MAX, 4);
        add_action('action_scheduler_after_execute', fn ($id) => $this->on_ended($id, null), PHP_INT_MIN);
        add_action('action_scheduler_failed_execution', [$this, 'on_ended'], PHP_INT_MIN, 2);
    }

    /** The runner fetches an action just before it executes it, so learning its hook here costs no query. */
    public function on_fetched($action, $hook = '', $args = [], $schedule = null)
    {
        if ($this->next_id !== null && is_string($hook) && is_array($args)) {
            [$details, $this->next_id] = [['action_id' => $this->next_id], null];
            if (quietly(fn () => $schedule->is_recurring())) {
                $recurrence = quietly(fn () => $schedule->get_recurrence());
                $details['interval'] = is_numeric($recurrence) ? (int) $recurrence : 0;
            }
            $due = quietly(fn (): int => $schedule->get_date()->getTimestamp());
            $this->begun[$hook] = ($this->begun[$hook] ?? 0) + 1;
            $this->run = ($this->begin)($hook, $args, $due, $details, $this->begun[$hook] <= self::ROWS_OF_EACH_HOOK);
        }
        return $action;
    }

    public function on_ended($id, $thrown = null): void
    {
        $this->next_id = null;
        if ($this->run && $this->run->action_id() === (int) $id) {
            // The runner wraps what the action threw in an exception of its own.
            $is_failure = $thrown instanceof Throwable;
            $this->finish($is_failure ? Ending::of_exception($thrown->getPrevious() ?? $thrown) : new Ending('ok'));
        }
    }

    public function finish(Ending $ending): void
    {
        [$run, $this->run] = [$this->run, null];
        $row = $this->unwritten[$run->hook] = $run->finish($ending);
        ($this->on_finished)($row);
        quietly(function () use ($run, $row): void {
            Summaries::count($row);
            $has_failed = !$run->id && (Summaries::is_failure($row) || isset($row['details']['all_requests_failed']));
            $failures = $this->failures[$run->hook] = ($this->failures[$run->hook] ?? 0) + (int) $has_failed;
            if ($run->id || ($has_failed && $failures <= self::ROWS_OF_EACH_HOOK)) {
                unset($this->unwritten[$run->hook]);
                Record::close($run->id, $row);
            }
            if ($run->id || microtime(true) - $this->saved_at > self::SAVE_EVERY_SECONDS) {
                $this->saved_at = microtime(true);
                Summaries::save();
            }
        });
    }

    public function write_last_actions(): void
    {
        array_map([Record::class, 'add'], $this->unwritten);
        $this->unwritten = [];
    }
}
