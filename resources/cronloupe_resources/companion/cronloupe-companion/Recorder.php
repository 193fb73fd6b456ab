<?php

namespace Cronloupe\Companion;

use Closure;
use Throwable;
use WP_Error;

/**
 * Follows one process that may run cron jobs or queued actions.
 *
 * WordPress has no hook around a job. Its runners unschedule an event just before they fire it, so
 * the next firing of that hook is the job.
 */
final class Recorder
{
    /** Killed runs are looked for among so many of the newest rows at each start, and among all once an hour. */
    private const RECENT_ROWS = 1000;

    private static ?self $instance = null;

    private Queue $queue;
    private ?Start $start = null;
    private ?Run $job = null;
    private ?Callbacks $callbacks = null;
    /** Empty until the process has something to record. */
    private string $trigger = '';
    private string $cron_lock = '';
    /** By hook, the arguments and due time of each event that may be about to fire. */
    private array $expected = [];
    /** The recurring event that was moved on last. */
    private ?object $rescheduled = null;
    private bool $awaits_cavalcade = false;
    /** Whether the last job threw, so that a fatal error which follows is already on that job's row. */
    private bool $is_unwinding = false;
    private bool $has_notes = false;
    private bool $has_ended = false;
    /** The site whose events run, after a job has left WordPress switched to another. */
    private ?int $blog = null;
    /** The sites for which something was recorded. */
    private array $blogs = [];

    public static function listen(): void
    {
        self::$instance ??= new self();
    }

    private function __construct()
    {
        $this->queue = new Queue(Closure::fromCallable([$this, 'begin_action']), function (array $row): void {
            foreach ($this->job->inner ?? [] as $figure => $sum) {
                $this->job->inner[$figure] = $sum + $row[$figure];
            }
        });
        add_filter('pre_reschedule_event', [$this, 'on_reschedule'], PHP_INT_MAX, 2);
        add_filter('pre_unschedule_event', [$this, 'on_unschedule'], PHP_INT_MAX, 4);
        add_action('cron_reschedule_event_error', [$this, 'on_scheduling_error'], 10, 2);
        add_action('cron_unschedule_event_error', [$this, 'on_scheduling_error'], 10, 2);
        add_action('set_transient_doing_cron', function ($value): void {
            // Otherwise it is taken for the request that a visit is about to send.
            $this->cron_lock = wp_doing_cron() && is_scalar($value) ? (string) $value : '';
        });
        // The bridge also fires events that keep their place in the schedule, and catches what they throw.
        add_action('cronloupe_job_is_next', function (string $hook, array $args, ?int $due, ?string $lock): void {
            $this->cron_lock = (string) $lock;
            $this->is_between_jobs() && $this->expect($hook, $args, $due);
        }, 10, 4);
        add_action('cronloupe_job_threw', fn (Throwable $thrown) => $this->finish_job(Ending::of_exception($thrown)));
        add_action('cronloupe_installed', fn () => Notes::renew(true));

        add_action('wp_loaded', function (): void {
            if (function_exists('HM\Cavalcade\Plugin\bootstrap') && defined('WP_CLI')) {
                $this->awaits_cavalcade = add_action('all', [$this, 'on_any_hook'], PHP_INT_MAX, 2);
            }
        });
        if (Trigger::is_cron_run()) {
            $this->begin_start();
            add_action('wp_loaded', fn () => $this->take_notes(), PHP_INT_MAX);
        }
    }

    public function on_reschedule($answer, $event = null)
    {
        $this->rescheduled = $this->is_between_jobs() && is_object($event) ? $event : null;
        return $answer;
    }

    public function on_unschedule($answer, $time = 0, $hook = '', $args = [])
    {
        if ($this->is_between_jobs() && is_scalar($hook) && is_array($args)) {
            // "Run now" in WP Crontrol makes a copy at time 1.
            $this->expect((string) $hook, $args, is_numeric($time) && $time > 1 ? (int) $time : null);
        }
        return $answer;
    }

    /** Stays attached only from the unscheduling to the firing. */
    public function on_any_hook($hook, $args = null): void
    {
        global $wpdb;
        // Cavalcade's runner unschedules nothing: it defines the job's id and fires the hook.
        if ($this->awaits_cavalcade && defined('CAVALCADE_JOB_ID') && is_array($args) && is_scalar($hook)) {
            $this->awaits_cavalcade = false;
            $id = (int) CAVALCADE_JOB_ID;
            $due = Connection::value("SELECT nextrun FROM {$wpdb->base_prefix}cavalcade_jobs WHERE id = $id");
            $this->expected[$hook] = [$args, $due ? (int) strtotime("$due UTC") : null];
        }
        if (is_scalar($hook) && isset($this->expected[$hook]) && !$this->queue->run) {
            [$args, $due] = $this->expected[$hook];
            $this->expected = [];
            $this->begin_job((string) $hook, $args, $due);
        }
    }

    public function on_scheduling_error($error, $hook = ''): void
    {
        $step = current_action() === 'cron_reschedule_event_error' ? 'reschedule' : 'unschedule';
        $error instanceof WP_Error && is_scalar($hook) && quietly(function () use ($error, $hook, $step): void {
            $this->begin_start();
            $ending = new Ending($step, [(string) $error->get_error_code(), (string) $error->get_error_message()]);
            $row = ['kind' => 'error', 'hook' => (string) $hook, 'result' => $step, 'details' => $ending->details()];
            Record::add($row + $this->common_fields());
        });
    }

    /** Wraps the site's handler for wp_die, to keep the last words of a run or a start. */
    public function on_die($handler): callable
    {
        return function ($message = '', $title = '', $args = []) use ($handler) {
            if (Ending::of_last_error()) {
                // WordPress reports a fatal error here, and WP-CLI then exits, which skips later shutdown functions.
                $this->on_shutdown();
            } elseif ($dying = $this->queue->run ?? $this->job ?? $this->start) {
                $dying->ending = quietly(fn (): Ending => Ending::of_wp_die($message, $args));
            }
            try {
                return $handler($message, $title, $args);
            } finally {
                // This is reached only if the handler did not exit after all.
                isset($dying) && $dying->ending = null;
            }
        };
    }

    /** Called from several places, since any one of them may be skipped after a fatal error. */
    public function on_shutdown(): void
    {
        Headroom::free_reserve();
        Headroom::spend(fn () => $this->end_process());
    }

    private function end_process(): void
    {
        if ($this->has_ended || Connection::is_forked()) {
            return;
        }
        $this->has_ended = true;
        $fatal = Ending::of_last_error();
        $is_on_a_run = $this->is_unwinding || $this->job || $this->queue->run;
        if ($action = $this->queue->run) {
            $this->queue->finish($action->ending ?? $fatal ?? new Ending('exit'));
            $this->finish_job(new Ending('exit'), ['ended_by' => $action->hook]);
        } elseif ($job = $this->job) {
            $this->finish_job($job->ending ?? $fatal ?? new Ending(doing_action($job->hook) ? 'exit' : 'ok'));
        }
        quietly(fn () => $this->start && $this->start->finish($is_on_a_run ? null : $fatal));
        quietly([$this->queue, 'write_last_actions']);
        quietly([Summaries::class, 'save']);
        // Registered now, it runs after the shutdown functions of the site and of its jobs.
        register_shutdown_function(fn () => Headroom::spend(fn () => quietly(fn () => $this->tidy_up($fatal))));
    }

    private function tidy_up(?Ending $fatal): void
    {
        if ($fatal || Record::has_unsaved()) {
            Connection::release_job_locks((bool) $fatal);
            Record::retry_unsaved();
        }
        $newest = (int) Connection::value('SELECT MAX(id) FROM ' . Tables::runs());
        foreach ($this->blogs as $blog) {
            // Adding nothing keeps the server to the primary key.
            Record::close_killed($blog, "blog_id + 0 = $blog AND id > " . ($newest - self::RECENT_ROWS));
            $is_elsewhere = $blog !== get_current_blog_id() && switch_to_blog($blog);
            Alerts::check(fn (): bool => $this->start && $this->start->blog() === $blog && $this->start->has_worked());
            $is_elsewhere && restore_current_blog();
        }
    }

    /** Also ends a job whose end went unseen, because it changed its own callbacks. */
    private function is_between_jobs(): bool
    {
        // A callback that neither returned nor threw has ended PHP, which the shutdown will record.
        if ($this->callbacks && !$this->callbacks->current && !$this->callbacks->is_firing()) {
            $caught = ['Fatal error', 'The job threw an exception, which its runner caught.'];
            $ending = doing_action($this->job->hook) ? new Ending('exception', $caught) : new Ending('ok');
            $this->finish_job($this->job->ending ?? Ending::of_last_error() ?? $ending);
        }
        return !$this->job && !$this->queue->run;
    }

    private function expect(string $hook, array $args, ?int $due): void
    {
        $this->expected[$hook] = [$args, $due];
        add_action('all', [$this, 'on_any_hook'], PHP_INT_MAX, 2);
    }

    private function begin_process(): void
    {
        if ($this->trigger === '') {
            $this->trigger = Trigger::name();
            Headroom::set_aside();
            foreach (['wp_die_handler', 'wp_die_ajax_handler', 'wp_die_json_handler'] as $filter) {
                add_filter($filter, [$this, 'on_die'], PHP_INT_MAX);
            }
            add_action('shutdown', [$this, 'on_shutdown'], PHP_INT_MIN, 0);
            register_shutdown_function([$this, 'on_shutdown']);
        }
    }

    private function begin_start(): void
    {
        $this->begin_process();
        $this->start ??= quietly(fn (): Start => new Start($this->common_fields()));
    }

    private function take_notes(): void
    {
        // A runner that switches from site to site has loaded the plugins of only the first.
        if (!$this->has_notes && !(is_multisite() && ms_is_switched())) {
            $this->has_notes = true;
            Notes::renew();
        }
    }

    private function begin_job(string $hook, array $args, ?int $due): void
    {
        $this->begin_start();
        $this->take_notes();
        $this->start && $this->start->jobs++;
        $this->is_unwinding = false;
        $interval = ($this->rescheduled->hook ?? null) === $hook ? $this->rescheduled->interval ?? null : null;
        $this->rescheduled = null;
        $details = is_numeric($interval) ? ['interval' => (int) $interval] : [];
        $row = ['kind' => 'job', 'hook' => $hook, 'due' => $due, 'details' => $details];
        $this->job = new Run($row + ['cron_lock' => $this->held_lock()] + $this->common_fields(), $args, true);
        if (!has_action($hook)) {
            $this->finish_job(new Ending('ok'));
            return;
        }
        // Not sooner: WordPress loses count of its running hooks if `all` empties while it fires.
        $on_begin = fn () => remove_action('all', [$this, 'on_any_hook'], PHP_INT_MAX);
        $this->callbacks = new Callbacks($hook, $on_begin, function (?Throwable $thrown): void {
            $this->is_unwinding = (bool) $thrown;
            $this->finish_job($thrown ? Ending::of_exception($thrown) : new Ending('ok'));
        });
    }

    private function begin_action(string $hook, array $args, ?int $due, array $details, bool $gets_open_row): Run
    {
        $this->begin_process();
        $row = ['kind' => 'action', 'hook' => $hook, 'due' => $due, 'details' => $details];
        if (!$this->start && in_array($this->trigger, ['alternate', 'other'], true)) {
            $row['started_by'] = 'queue';
        }
        return new Run($row + $this->common_fields(), $args, $gets_open_row);
    }

    private function finish_job(Ending $ending, array $details = []): void
    {
        if (!($job = $this->job)) {
            return;
        }
        $details += $this->callbacks && $this->callbacks->were_cancelled() ? ['paused' => true] : [];
        $this->callbacks && $this->callbacks->unwrap();
        [$this->job, $this->callbacks] = [null, null];
        $row = $job->finish($ending, $details);
        $this->blog = get_current_blog_id() === $row['blog_id'] ? null : $row['blog_id'];
        quietly(static function () use ($job, $row): void {
            Record::close($job->id, $row);
            foreach ($job->inner as $figure => $sum) {
                $row[$figure] = max($row[$figure] - $sum, 0);
            }
            Summaries::count($row);
            Summaries::save();
        });
    }

    private function held_lock(): string
    {
        if ($this->trigger === 'alternate') {
            return $this->cron_lock = $this->cron_lock ?: (string) get_transient('doing_cron');
        }
        return $this->cron_lock ?: Trigger::key();
    }

    private function common_fields(): array
    {
        $blog = $this->blog ?? get_current_blog_id();
        $this->blogs[$blog] = $blog;
        return ['blog_id' => $blog, 'started_by' => $this->trigger, 'started' => microtime(true)];
    }
}
