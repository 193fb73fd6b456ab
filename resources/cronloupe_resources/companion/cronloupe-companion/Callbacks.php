<?php

namespace Cronloupe\Companion;

use Closure;
use Throwable;
use WP_Hook;

/**
 * Watches one firing of a hook by wrapping its callbacks in place.
 *
 * Adding a first and a last callback would change what runs: WordPress then skips a priority after a
 * callback that removes itself. And only a wrapper sees an exception that the job's own handler gets.
 */
final class Callbacks
{
    /** The callback that is running now. */
    public $current = null;
    private ?WP_Hook $hook;
    /** The priority, key and callback of each entry that still holds a wrapper. */
    private array $wrapped = [];
    private int $calls = 0;
    private ?Closure $before_each;
    private ?Closure $on_end;

    /** $on_end gets what a callback threw, or null when the last callback has returned. */
    public function __construct(string $name, ?Closure $before_each = null, ?Closure $on_end = null)
    {
        $this->before_each = $before_each;
        $this->on_end = $on_end;
        $this->hook = $GLOBALS['wp_filter'][$name] ?? null;
        foreach ($this->hook->callbacks ?? [] as $priority => $entries) {
            foreach ($entries as $key => ['function' => $callback]) {
                $wrapper = $this->wrapper($priority, $key, $callback);
                $this->hook->callbacks[$priority][$key]['function'] = $wrapper;
                $this->wrapped["$priority $key"] = [$priority, $key, $callback, $wrapper];
            }
        }
    }

    /** False once the firing is over, even if that went unseen because the job changed its own callbacks. */
    public function is_firing(): bool
    {
        $frames = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS);
        return $this->hook && in_array($this->hook, array_column($frames, 'object'), true);
    }

    /** Whether the first callback took all others off the hook, which is how cron managers pause one. */
    public function were_cancelled(): bool
    {
        return $this->calls === 1 && $this->wrapped && !$this->hook->callbacks;
    }

    public function unwrap(): void
    {
        array_map([$this, 'unwrap_one'], array_keys($this->wrapped));
    }

    /** The name of the plugin behind a hook. One that joins a hook of WordPress's is the more telling owner. */
    public static function owner(string $name): string
    {
        static $owners = [];
        if (!isset($owners[$name])) {
            // The job's own callback is usually at the default priority, and an add-on's before or after it.
            $callbacks = $GLOBALS['wp_filter'][$name]->callbacks ?? [];
            $names = self::owners(array_merge([], ...array_values([10 => $callbacks[10] ?? []] + $callbacks)));
            $owners[$name] = (string) (current(array_diff($names, ['WordPress', 'PHP'])) ?: current($names));
        }
        // The newest copy of the library runs every plugin's actions, whichever plugin brought it.
        return $name === 'action_scheduler_run_queue' ? 'Action Scheduler' : $owners[$name];
    }

    /** The plugin behind each of a hook's entries, where that is known. */
    public static function owners(array $entries): array
    {
        $describe = fn (): array => array_map('cronloupe_companion_describe', array_column($entries, 'function'));
        return array_values(array_unique(array_filter(array_column(quietly($describe) ?? [], 'owner'))));
    }

    private function wrapper($priority, $key, $callback): Closure
    {
        return function (...$args) use ($priority, $key, $callback) {
            // A job may fire its own hook again. Only the outermost firing is its run.
            if ($this->current || !isset($this->wrapped["$priority $key"])) {
                return call_user_func_array($callback, $args);
            }
            $this->unwrap_one("$priority $key");
            $this->before_each && ($this->before_each)();
            $this->current = $callback;
            $this->calls++;
            try {
                $result = $this->on_end ? self::fire($callback, $args) : call_user_func_array($callback, $args);
            } catch (Throwable $thrown) {
                $this->on_end && ($this->on_end)($thrown);
                throw $thrown;
            }
            $this->current = null;
            if (!$this->wrapped && $priority >= max([$priority, ...array_keys($this->hook->callbacks)])) {
                $this->on_end && ($this->on_end)(null);
            }
            return $result;
        };
    }

    /** Has WordPress call a job's callback. If the call itself fails, PHP's error then names no file of ours. */
    private static function fire($callback, array $args): void
    {
        $hook = new WP_Hook();
        $hook->add_filter('', $callback, 10, PHP_INT_MAX);
        $hook->do_action($args);
    }

    private function unwrap_one(string $entry): void
    {
        [$priority, $key, $callback, $wrapper] = $this->wrapped[$entry];
        unset($this->wrapped[$entry]);
        if (($this->hook->callbacks[$priority][$key]['function'] ?? null) === $wrapper) {
            $this->hook->callbacks[$priority][$key]['function'] = $callback;
        }
    }
}
