<?php

namespace Cronloupe\Companion;

use Closure;
use Throwable;

/** One job while it runs. Its row is written first, so a job that is killed leaves one too. */
final class Job
{
    private const KEPT_WARNINGS = 3;

    public string $hook;
    public int $blog;
    /** Known before the job is over, when it has thrown or called wp_die. */
    public ?Ending $ending = null;
    private Table $table;
    private array $args;
    private int $id;
    private Usage $usage;
    private int $warning_count = 0;
    private array $warnings = [];
    private array $watched = [];
    private Closure $on_error;
    private Closure $on_exception;

    public function __construct(Table $table, string $hook, array $args, array $row)
    {
        $this->table = $table;
        $this->hook = $hook;
        $this->args = $args;
        $this->blog = $row['blog_id'];
        $this->id = $table->insert(['hook' => $hook, 'plugin' => self::owner($hook)] + $row);
        $this->set_handlers();
        $this->usage = new Usage();
    }

    /** False once an exception that the runner caught has left it. */
    public function is_on_the_stack(): bool
    {
        $frames = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS);
        foreach (array_column($frames, 'object') as $object) {
            if ($object === ($GLOBALS['wp_filter'][$this->hook] ?? null)) {
                return true;
            }
        }
        return !isset($GLOBALS['wp_filter'][$this->hook]) && doing_action($this->hook);
    }

    /** For a runner that catches what a job throws, as WP-CLI does, so that no handler sees it. */
    public function watch_callbacks(): void
    {
        $hook = $GLOBALS['wp_filter'][$this->hook] ?? null;
        foreach ($hook->callbacks ?? [] as $priority => $entries) {
            foreach ($entries as $key => ['function' => $callback]) {
                $watched = function (...$args) use ($callback) {
                    try {
                        return call_user_func_array($callback, $args);
                    } catch (Throwable $thrown) {
                        $this->ending = Ending::of_exception($thrown);
                        throw $thrown;
                    }
                };
                $hook->callbacks[$priority][$key]['function'] = $watched;
                $this->watched[] = [$hook, $priority, $key, $callback];
            }
        }
    }

    public function finish(Ending $ending): void
    {
        $row = $this->usage->stop();
        foreach ($this->watched as [$hook, $priority, $key, $callback]) {
            if (isset($hook->callbacks[$priority][$key])) {
                $hook->callbacks[$priority][$key]['function'] = $callback;
            }
        }
        $this->restore_handlers();
        $warnings = array_map(fn (array $each): array => Ending::described($each, $this->args, 300), $this->warnings);
        $row['details'] += $ending->details($this->args) + array_filter(['warnings' => array_values($warnings)]);
        $this->table->update($this->id, ['result' => $ending->result, 'warnings' => $this->warning_count] + $row);
    }

    /** Both pass everything on to the handler that the site had. */
    private function set_handlers(): void
    {
        $note = function (int $level, string $message, string $file = '', int $line = 0): void {
            // A warning during shutdown would replace the fatal error as PHP's last.
            $this->ending ??= Ending::of_last_error();
            if (error_reporting() & $level && !cronloupe_companion_is_fatal($level)) {
                $this->warning_count++;
                if (count($this->warnings) < self::KEPT_WARNINGS) {
                    $this->warnings["$file:$line"] = [cronloupe_companion_error_kind($level), $message, $file, $line];
                }
            }
        };
        $this->on_error = cronloupe_companion_watch_errors($note);
        $this->on_exception = function (Throwable $thrown) use (&$for_exceptions): void {
            $this->ending = Ending::of_exception($thrown);
            if (!$for_exceptions) {
                throw $thrown;
            }
            $for_exceptions($thrown);
        };
        $for_exceptions = set_exception_handler($this->on_exception);
    }

    /** A handler that the job set and left stays on top, as it would without us. */
    private function restore_handlers(): void
    {
        $is_on_top = set_error_handler(null) === $this->on_error;
        restore_error_handler();
        $is_on_top && restore_error_handler();
        $is_on_top = set_exception_handler(null) === $this->on_exception;
        restore_exception_handler();
        $is_on_top && restore_exception_handler();
    }

    /** A plugin that joins one of WordPress's hooks is the more telling owner. */
    private static function owner(string $hook): string
    {
        static $owners = [];
        if (!isset($owners[$hook])) {
            $entries = array_merge([], ...array_values($GLOBALS['wp_filter'][$hook]->callbacks ?? []));
            try {
                $callbacks = array_map('cronloupe_companion_describe', array_column($entries, 'function'));
            } catch (Throwable $unknown) {
                $callbacks = [];
            }
            $names = array_filter(array_column($callbacks, 'owner'));
            $owners[$hook] = (string) (current(array_diff($names, ['WordPress', 'PHP'])) ?: current($names));
        }
        return $owners[$hook];
    }
}
