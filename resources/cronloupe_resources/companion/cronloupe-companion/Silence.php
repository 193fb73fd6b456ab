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

    /** As `place_of` in the app has it. */
    public static function is_on(): bool
    {
        global $wpdb;
        $mark = json_decode((string) (wp_load_alloptions()['cronloupe_silence'] ?? ''), true);
        $database = $wpdb instanceof \WP_SQLite_DB ? '' : DB_NAME;
        return is_array($mark) && ($mark['place'] ?? null) === md5(strtolower("$database/$wpdb->prefix"));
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
}

Silence::listen();
