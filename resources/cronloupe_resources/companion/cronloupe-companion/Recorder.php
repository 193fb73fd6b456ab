<?php

namespace Cronloupe\Companion;

use Throwable;
use WP_Error;

/**
 * Follows one process that may run cron jobs.
 *
 * WordPress has no hook around a job. Its runners unschedule an event just before they fire it, so
 * the next firing of that hook is the job, and a last callback on the hook marks its end.
 */
final class Recorder
{
    private const RESERVE_BYTES = 256 * 1024;

    private static ?self $instance = null;

    private Table $table;
    /** The row of this start of cron. Null: it has not begun. */
    private ?int $start_id = null;
    private string $trigger = '';
    private float $began = 0.0;
    private int $jobs = 0;
    private string $cron_lock = '';
    private bool $has_notes = false;
    private bool $has_ended = false;
    /** By hook, the arguments and time of each event that may be about to fire. */
    private array $expected = [];
    private bool $awaits_cavalcade = false;
    private ?Job $job = null;
    /** How often the job's hook is among those that WordPress is firing, when the job is the innermost. */
    private int $depth = 0;
    /** The site whose events run, after a job has left WordPress switched to another. */
    private ?int $blog = null;
    private ?string $reserve = null;

    public static function listen(): void
    {
        self::$instance ??= new self();
    }

    private function __construct()
    {
        $this->table = new Table();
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
            $this->expect($hook, $args, $due);
        }, 10, 4);
        add_action('cronloupe_job_threw', fn (Throwable $thrown) => $this->finish(Ending::of_exception($thrown)));
        add_action('cronloupe_installed', fn () => Notes::renew($this->table, true));

        add_action('wp_loaded', function (): void {
            if (function_exists('HM\Cavalcade\Plugin\bootstrap') && defined('WP_CLI')) {
                $this->awaits_cavalcade = add_action('all', [$this, 'on_cavalcade_hook'], PHP_INT_MAX, 2);
            }
        });
        if (Trigger::is_cron_run()) {
            $this->begin();
            add_action('wp_loaded', fn () => $this->take_notes(), PHP_INT_MAX);
        }
    }

    public function on_unschedule($answer, $time = 0, $hook = '', $args = [])
    {
        if ($this->job && !$this->job->is_on_the_stack()) {
            $caught = ['Fatal error', 'The job threw an exception, which its runner caught.'];
            $ending = doing_action($this->job->hook) ? new Ending('exception', $caught) : new Ending('ok');
            $this->finish($this->job->ending ?? Ending::of_last_error() ?? $ending);
        }
        if (!$this->job && is_scalar($hook) && is_array($args)) {
            // "Run now" in WP Crontrol makes a copy at time 1.
            $this->expect((string) $hook, $args, $time > 1 ? (int) $time : null);
        }
        return $answer;
    }

    /** Stays attached only from the unscheduling to the firing. */
    public function on_any_hook($hook): void
    {
        if (is_scalar($hook) && isset($this->expected[$hook])) {
            [$args, $due] = $this->expected[$hook];
            $this->expected = [];
            $this->start((string) $hook, $args, $due);
        }
    }

    /** Cavalcade's runner unschedules nothing: it defines the job's id and fires the hook. */
    public function on_cavalcade_hook($hook, $args = null): void
    {
        global $wpdb;
        if ($this->awaits_cavalcade && defined('CAVALCADE_JOB_ID') && is_array($args)) {
            $this->awaits_cavalcade = false;
            $id = (int) CAVALCADE_JOB_ID;
            $due = $wpdb->get_var("SELECT nextrun FROM {$wpdb->base_prefix}cavalcade_jobs WHERE id = $id");
            $this->start((string) $hook, $args, $due ? (int) strtotime("$due UTC") : null);
        }
    }

    /** Not sooner: WordPress loses count of its running hooks if `all` empties while it fires. */
    public function on_first_callback(...$args)
    {
        remove_action('all', [$this, 'on_any_hook'], PHP_INT_MAX);
        remove_action('all', [$this, 'on_cavalcade_hook'], PHP_INT_MAX);
        return $args[0] ?? null;
    }

    /** A job may fire its own hook again, also as a filter; only the outermost firing is its end. */
    public function on_last_callback(...$args)
    {
        if ($this->job && count(array_keys($GLOBALS['wp_current_filter'], $this->job->hook)) === $this->depth) {
            $this->finish(new Ending('ok'));
        }
        return $args[0] ?? null;
    }

    public function on_scheduling_error($error, $hook = ''): void
    {
        if ($error instanceof WP_Error && is_scalar($hook)) {
            $this->begin();
            $problem = [(string) $error->get_error_code(), (string) $error->get_error_message()];
            $step = current_action() === 'cron_reschedule_event_error' ? 'reschedule' : 'unschedule';
            $ending = new Ending($step, $problem);
            $row = ['hook' => (string) $hook, 'result' => $ending->result, 'details' => $ending->details()];
            $this->table->insert(['kind' => 'error'] + $row + $this->common_fields());
        }
    }

    /** Called from several places, since any one of them may be skipped after a fatal error. */
    public function on_shutdown(): void
    {
        $this->reserve = null;
        if ($this->has_ended) {
            return;
        }
        $this->has_ended = true;
        $fatal = Ending::of_last_error();
        if ($fatal && $fatal->result === 'memory' && function_exists('ini_set')) {
            @ini_set('memory_limit', (string) (memory_get_usage(true) + 16 * MB_IN_BYTES));
        }
        if ($job = $this->job) {
            $known = $job->ending && ($job->ending->result !== 'exit' || !$fatal) ? $job->ending : $fatal;
            $this->finish($known ?? new Ending(doing_action($job->hook) ? 'exit' : 'ok'));
        }
        // A death inside a job is on that job's row.
        $ending = $fatal && !$job ? $fatal : new Ending('ok');
        $this->table->update((int) $this->start_id, [
            'result' => $ending->result,
            'seconds' => microtime(true) - $this->began,
            'details' => ['jobs' => $this->jobs] + $ending->details(),
        ]);
    }

    private function expect(string $hook, array $args, ?int $due): void
    {
        $this->expected[$hook] = [$args, $due];
        add_action('all', [$this, 'on_any_hook'], PHP_INT_MAX);
    }

    private function begin(): void
    {
        if ($this->start_id !== null) {
            return;
        }
        $this->began = microtime(true);
        $this->trigger = Trigger::name();
        $this->start_id = $this->table->insert(['kind' => 'start'] + $this->common_fields());
        $this->reserve = str_repeat(' ', self::RESERVE_BYTES);
        add_filter('query', [$this->table, 'watch_session'], PHP_INT_MAX);
        add_filter('wp_die_handler', [$this, 'on_die'], PHP_INT_MAX);
        add_action('shutdown', [$this, 'on_shutdown'], PHP_INT_MIN, 0);
        register_shutdown_function([$this, 'on_shutdown']);
    }

    /** Keeps the job's last words. */
    public function on_die($handler): callable
    {
        return function ($message = '', ...$rest) use ($handler) {
            $text = $message instanceof WP_Error ? $message->get_error_message() : $message;
            if ($this->job && is_scalar($text)) {
                $words = trim(html_entity_decode(strip_tags((string) $text)));
                $this->job->ending ??= Ending::of_last_error() ?? new Ending('exit', ['wp_die', $words]);
            }
            // WordPress reports a fatal error here, and WP-CLI then exits, which skips every later shutdown function.
            Ending::of_last_error() && $this->on_shutdown();
            return $handler($message, ...$rest);
        };
    }

    private function take_notes(): void
    {
        // A runner that switches from site to site has loaded the plugins of only the first.
        if (!$this->has_notes && !(is_multisite() && ms_is_switched())) {
            $this->has_notes = true;
            Notes::renew($this->table);
        }
    }

    private function start(string $hook, array $args, ?int $due): void
    {
        $this->begin();
        $this->take_notes();
        $this->jobs++;
        $this->depth = count(array_keys($GLOBALS['wp_current_filter'], $hook));
        $row = ['sig' => md5(serialize($args)), 'due' => $due, 'cron_lock' => $this->held_lock()];
        $this->job = new Job($this->table, $hook, $args, $row + $this->common_fields());
        if (in_array($this->trigger, ['wp-cli', 'cavalcade', 'script', 'other'], true)) {
            $this->job->watch_callbacks();
        }
        add_action($hook, [$this, 'on_first_callback'], PHP_INT_MIN);
        add_action($hook, [$this, 'on_last_callback'], PHP_INT_MAX);
    }

    private function finish(Ending $ending): void
    {
        if ($job = $this->job) {
            $this->job = null;
            $job->finish($ending);
            remove_action($job->hook, [$this, 'on_first_callback'], PHP_INT_MIN);
            remove_action($job->hook, [$this, 'on_last_callback'], PHP_INT_MAX);
            $this->blog = get_current_blog_id() === $job->blog ? null : $job->blog;
        }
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
        return ['blog_id' => $blog, 'started_by' => $this->trigger, 'started' => microtime(true)];
    }
}
