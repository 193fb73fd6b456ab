<?php

namespace Cronloupe\Companion;

/**
 * Keeps a silenced site's events and queue from running, and leaves them where they are.
 *
 * The option names the database that was silenced, so that a copy of it elsewhere runs as usual.
 * Each callback asks anew, since a runner may switch from one site of a network to another.
 */
final class Silence
{
    private const MESSAGE = 'Cronloupe has silenced this site: no cron events or scheduled actions run.'
        . ' To lift that, use Cronloupe or delete the option cronloupe_silence.';

    public static function listen(): void
    {
        $answers = [
            'pre_get_ready_cron_jobs' => [],
            'action_scheduler_queue_runner_concurrent_batches' => 0,
            'action_scheduler_allow_async_request_runner' => false,
        ];
        foreach ($answers as $filter => $answer) {
            add_filter($filter, static fn ($usual) => self::is_on() ? $answer : $usual, PHP_INT_MAX);
        }
        // The place is noted now, since a database may be copied before anything asks whether it is silenced.
        self::is_on();
        add_filter('pre_reschedule_event', [self::class, 'stop_runner'], PHP_INT_MIN);
        add_filter('pre_unschedule_event', [self::class, 'stop_runner'], PHP_INT_MIN);
        add_action('cronloupe_job_is_next', [self::class, 'stop'], PHP_INT_MIN, 0);
        // Run in wp-admin, and --force, pass over the limit on batches. The action is still pending here.
        add_action('action_scheduler_before_execute', [self::class, 'stop'], PHP_INT_MIN, 0);
        if (class_exists('WP_CLI', false)) {
            \WP_CLI::add_hook('before_invoke:action-scheduler run', [self::class, 'stop']);
        }
        add_action('admin_notices', static function (): void {
            if (self::is_on() && current_user_can('manage_options')) {
                echo '<div class="notice notice-warning"><p>' . esc_html(self::MESSAGE) . '</p></div>';
            }
        });
    }

    public static function is_on(): bool
    {
        $mark = self::option('cronloupe_silence');
        return ($mark['place'] ?? null) === Place::database() && !self::is_copied($mark);
    }

    /**
     * A runner that names its events, as `wp cron event run` can, moves each on before it fires it.
     * It does so outside any hook, which tells it from a plugin that tidies up its own events.
     */
    public static function stop_runner($answer)
    {
        $is_runner = wp_doing_cron() || current_filter() === 'pre_reschedule_event';
        if ($is_runner && did_action('wp_loaded') && count($GLOBALS['wp_current_filter']) === 1) {
            self::stop();
        }
        return $answer;
    }

    /** Not an exception, for which Action Scheduler would mark the action as failed. */
    public static function stop(): void
    {
        if (self::is_on() && PHP_SAPI === 'cli') {
            file_put_contents('php://stderr', self::MESSAGE . "\n");
            exit(1);
        }
        if (self::is_on()) {
            wp_die(esc_html(self::MESSAGE), '', ['response' => 503]);
        }
    }

    /**
     * Whether the silence came with a database of the same name. A silenced site may get a new address,
     * move to another database server, or be declared production. Two of these at once mean another site.
     * What was seen last is kept in cronloupe_silence_seen, so a page view with no change makes no query.
     */
    private static function is_copied(array $mark): bool
    {
        static $server = null;
        $stored = self::option('cronloupe_silence_seen');
        $now = ['since' => $mark['since'] ?? 0, 'address' => Place::address(), 'environment' => Place::environment()];
        $known = ($stored['since'] ?? null) === $now['since'] ? $stored : $mark;
        if (!empty($known['is_copied'])) {
            return true;
        }
        if (!array_diff_assoc($now, $known) && !wp_doing_cron()) {
            return false;
        }
        if (!isset($known['server']) && filemtime(CRONLOUPE_COMPANION) > time() - HOUR_IN_SECONDS) {
            // Version 1, which an update has just replaced, was keeping this very site silent.
            $known = $now;
        }
        $now['server'] = ($server ??= Place::server()) ?: $known['server'] ?? '';
        $changes = array_filter([
            $now['address'] !== ($known['address'] ?? ''),
            'server' => $now['server'] !== (($known['server'] ?? '') ?: $now['server']),
            $now['environment'] === 'production' && ($known['environment'] ?? '') !== 'production',
        ]);
        // A database is imported first and gets its new address later, so a new server counts for a day.
        $moved = $known['moved'] ?? time();
        if (isset($changes['server']) && $moved > time() - DAY_IN_SECONDS) {
            $now = array_merge($now, ['server' => $known['server'], 'moved' => $moved]);
        }
        // A site that declares itself to be no production is safe to keep silent.
        $now['is_copied'] = count($changes) > 1 && in_array($now['environment'], ['', 'production'], true);
        $now === $stored || update_option('cronloupe_silence_seen', json_encode($now), true);
        return $now['is_copied'];
    }

    private static function option(string $name): array
    {
        return (array) json_decode((string) (wp_load_alloptions()[$name] ?? ''), true);
    }
}

require_once __DIR__ . '/Place.php';
Silence::listen();
