<?php

namespace Cronloupe\Companion;

use Closure;
use Cronloupe_Companion_Requests;

/** One cron job or queued action while it runs. */
final class Run
{
    private const KEPT_WARNINGS = 5;

    public string $hook;
    /** Known before the run is over, when it has called wp_die or PHP has reported its death. */
    public ?Ending $ending = null;
    /** The id of its open row, or 0. */
    public int $id = 0;
    /** What the actions inside this run took. It is counted for them, and not for their runner too. */
    public array $inner = ['seconds' => 0.0, 'queries' => 0];
    private array $row;
    private array $args;
    private Usage $usage;
    private Cronloupe_Companion_Requests $requests;
    private Closure $on_error;
    private int $warning_count = 0;
    private array $warnings = [];
    private bool $shows_wait = false;
    private float $seconds_noting_waits = 0.0;

    /** $row has at least the kind, the hook, and the fields that all rows of a process share. */
    public function __construct(array $row, array $args, bool $gets_open_row)
    {
        $this->hook = $row['hook'];
        $this->args = $args;
        $row['details'] += has_action($this->hook) ? [] : ['no_callback' => true];
        $sig = (string) quietly(fn (): string => md5(serialize($args)));
        $this->row = $row + ['sig' => $sig, 'plugin' => Callbacks::owner($this->hook)];
        if ($gets_open_row) {
            Record::was_last_run_lost($row['blog_id'], $this->hook) && Headroom::add_buffer();
            $this->id = (int) quietly(fn (): int => Record::add(['details' => $this->open_details()] + $this->row));
        }
        $this->on_error = cronloupe_companion_watch_errors([$this, 'on_error']);
        $this->requests = new Cronloupe_Companion_Requests([$this, 'on_wait']);
        $this->usage = new Usage();
    }

    public function action_id(): ?int
    {
        return $this->row['details']['action_id'] ?? null;
    }

    /** Stops listening, and returns the run's whole row. */
    public function finish(Ending $ending, array $details = []): array
    {
        $row = ['result' => $ending->result, 'warnings' => $this->warning_count] + $this->usage->figures();
        $details += $this->requests->stop() + Usage::limits() + $this->row['details'];
        Headroom::remove_buffer();
        // A handler that the job set and left stays on top, as it would without us.
        $is_on_top = set_error_handler(null) === $this->on_error;
        restore_error_handler();
        $is_on_top && restore_error_handler();
        return [
            'requests' => $this->requests->count,
            'request_seconds' => $this->requests->seconds,
            'details' => quietly(fn (): array => $this->masked($details, $ending)) ?? [],
        ] + $row + $this->row;
    }

    public function on_error(int $level, string $message, string $file = '', int $line = 0): void
    {
        // A warning during shutdown would replace the fatal error as PHP's last.
        $this->ending ??= Ending::of_last_error();
        if (error_reporting() & $level && !cronloupe_companion_is_fatal($level)) {
            $this->warning_count++;
            if (count($this->warnings) < self::KEPT_WARNINGS) {
                $kind = cronloupe_companion_error_kind($level);
                $this->warnings["$file:$line"] = [$kind, substr($message, 0, 4000), $file, $line];
            }
        }
    }

    /** Notes on the open row which host the run waits for. That takes a twentieth of the run's time at most. */
    public function on_wait(?string $host): void
    {
        $began = microtime(true);
        $has_time = $this->seconds_noting_waits < 0.05 + ($began - $this->row['started']) / 20;
        if ($this->id && ($host === null ? $this->shows_wait : $has_time)) {
            $this->shows_wait = $host !== null;
            $waiting = $this->shows_wait ? ['waiting' => ['host' => $host, 'since' => round($began, 3)]] : [];
            quietly(fn () => Record::amend($this->id, ['details' => $waiting + $this->open_details()]));
            $this->seconds_noting_waits += microtime(true) - $began;
        }
    }

    private function open_details(): array
    {
        $connection = quietly(fn (): int => (int) $GLOBALS['wpdb']->dbh->thread_id);
        return $this->row['details'] + Usage::limits() + array_filter(['connection' => $connection]);
    }

    private function masked(array $details, Ending $ending): array
    {
        foreach ($details['requests'] ?? [] as $index => $group) {
            if (isset($group['error'])) {
                $details['requests'][$index]['error'] = substr(Masking::apply($group['error'], $this->args), 0, 200);
            }
        }
        $warnings = array_map(fn (array $each): array => Ending::described($each, $this->args, 300), $this->warnings);
        return $ending->details($this->args) + $details + array_filter(['warnings' => array_values($warnings)]);
    }
}
