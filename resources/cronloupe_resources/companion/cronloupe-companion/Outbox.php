<?php

namespace Cronloupe\Companion;

use Closure;

/** Keeps the site's messages and pings until they are delivered, and tries again where that fails. */
final class Outbox
{
    private const KEPT_MESSAGES = 50;
    /** The wait after each failed try. The first retry comes with the very next check. */
    private const RETRY_SECONDS = [0, 60, 300, 1800, 3600];
    private const UNFINISHED = 'The sending has not finished.';
    private const MOST_SENDING_SECONDS = 30;
    /** Anyone can start cron, and the outside services limit how often they may be pinged. */
    private const HEARTBEAT_GAP_SECONDS = 30;
    /** A ping that came much later than its run would move the outside service's deadline. */
    private const PING_WITHIN_SECONDS = 3600;

    private AlertOptions $options;

    public function __construct(AlertOptions $options)
    {
        $this->options = $options;
    }

    /** Those that take messages. The webhook is first, since a mail plugin is the likelier to crash. */
    public function channels(): array
    {
        $alerts = $this->options->alerts;
        return array_keys(array_filter(['webhook' => $alerts['webhook'] ?? '', 'email' => $alerts['emails'] ?? []]));
    }

    /** $message has a `subject` and a `text`. One about a job also has its `hook`, `reason` and `since`. */
    public function add(string $type, array $message, array $more_channels = []): void
    {
        $messages = &$this->options->state['messages'];
        $waiting = ['delivered' => 0, 'tries' => 0, 'next' => time(), 'answer' => ''];
        $messages[] = $message + [
            'id' => bin2hex(random_bytes(8)),
            'type' => $type,
            'hook' => '',
            'time' => time(),
            'channels' => array_fill_keys([...$this->channels(), ...$more_channels], $waiting),
        ];
        // Today's are all kept, since the cap counts them.
        while (count($messages) > self::KEPT_MESSAGES && $messages[0]['time'] < time() - DAY_IN_SECONDS) {
            array_shift($messages);
        }
    }

    /** When each message of these types was made, within the past day. */
    public function times_today(string ...$types): array
    {
        $is_counted = fn (array $message): bool => in_array($message['type'], $types, true)
            && abs(time() - $message['time']) < DAY_IN_SECONDS;
        return array_column(array_filter($this->options->state['messages'], $is_counted), 'time');
    }

    /** Returns a closure for each delivery that is due. $expected has the outcomes of the expected jobs, by hook. */
    public function due(array $expected, ?Closure $cron_works): array
    {
        $alerts = $this->options->alerts;
        $state = &$this->options->state;
        $heartbeat = AlertOptions::url($alerts, 'heartbeat');
        if (is_string($token = $alerts['test'] ?? null) && $token !== ($state['test']['token'] ?? null)) {
            $state['test'] = ['token' => $token];
            $this->add('test', Wording::test() + ['id' => $token], $heartbeat ? ['heartbeat'] : []);
        }
        $deliveries = [];
        $is_time = abs(time() - ($state['heartbeat']['time'] ?? 0)) >= self::HEARTBEAT_GAP_SECONDS;
        if ($heartbeat && $is_time && $cron_works && $cron_works()) {
            $deliveries[] = function () use ($heartbeat): void {
                $this->options->state['heartbeat'] = Delivery::ping($heartbeat);
            };
        }
        $state['pings'] = array_intersect_key($state['pings'], $expected);
        foreach (array_intersect_key($expected, $alerts['pings'] ?? []) as $hook => $job) {
            $deliveries[] = $this->due_ping("$hook", $job);
        }
        foreach (['webhook', 'heartbeat', 'email'] as $channel) {
            $deliveries[] = $this->due_messages($channel);
        }
        return array_filter($deliveries);
    }

    public function send(array $deliveries): void
    {
        $deadline = time() + self::MOST_SENDING_SECONDS;
        foreach ($deliveries as $deliver) {
            time() < $deadline && quietly(fn () => $deliver($deadline));
            $this->options->save_state();
        }
    }

    public function retry_times(): array
    {
        $times = [];
        foreach (['webhook', 'heartbeat', 'email'] as $channel) {
            $waiting = $this->waiting($channel);
            $waiting && $times[] = current($waiting)['next'];
        }
        return $times;
    }

    private function due_ping(string $hook, Outcomes $job): ?Closure
    {
        $url = AlertOptions::url($this->options->alerts['pings'][$hook], $job->failures ? 'failure' : 'success');
        $run = round($job->failures[0]['started'] ?? $job->last_success, 3);
        $last = $this->options->state['pings'][$hook] ?? ['run' => 0];
        $is_new = $run !== (float) $last['run'] && $run >= ($this->options->expected[$hook]['since'] ?? 0);
        $is_retried = !($last['is_delivered'] ?? true) && $run === (float) $last['run']
            && time() - $run < self::PING_WITHIN_SECONDS;
        return !$url || !($is_new || $is_retried) ? null : function () use ($hook, $url, $run): void {
            $this->options->state['pings'][$hook] = Delivery::ping($url) + ['run' => $run];
        };
    }

    /** A channel gets its messages in order, so a recovery never arrives before its problem. */
    private function due_messages(string $channel): ?Closure
    {
        $waiting = $this->waiting($channel);
        $has_news = array_filter($waiting, fn (array $sent): bool => !$sent['tries'] && !$sent['answer']);
        if (!$waiting || (current($waiting)['next'] > time() && !$has_news)) {
            return null;
        }
        return function (int $deadline) use ($channel, $waiting): void {
            $outcome = null;
            foreach ($waiting as $index => $sent) {
                $message = &$this->options->state['messages'][$index];
                // After one failure the others are not tried, since each might take as long to fail.
                if (!$outcome || $outcome['is_delivered']) {
                    // A try in which PHP dies or hangs, as in a mail plugin, may have arrived. It is repeated once.
                    $next = $sent['answer'] === self::UNFINISHED ? 0 : time() + max(self::RETRY_SECONDS);
                    if (time() >= $deadline) {
                        return;
                    }
                    $message['channels'][$channel] = ['next' => $next, 'answer' => self::UNFINISHED] + $sent;
                    if (!$this->options->save_state()) {
                        $message['channels'][$channel] = $sent;
                        return;
                    }
                    $outcome = Delivery::message($channel, $message, $this->options);
                }
                $wait = self::RETRY_SECONDS[$sent['tries']] ?? max(self::RETRY_SECONDS);
                $is_over = $outcome['is_delivered'] || $message['type'] === 'test'
                    || time() - $message['time'] > DAY_IN_SECONDS;
                $message['channels'][$channel] = [
                    'delivered' => $outcome['is_delivered'] ? time() : 0,
                    'tries' => $sent['tries'] + 1,
                    'next' => $is_over ? 0 : time() + max($wait, $outcome['retry_after'] ?? 0),
                    'answer' => $outcome['answer'],
                ];
                $this->options->save_state();
            }
        };
    }

    /** By the index of its message, each delivery on this channel that is still to be made. */
    private function waiting(string $channel): array
    {
        $is_wanted = $channel === 'heartbeat' || in_array($channel, $this->channels(), true);
        $is_waiting = fn (array $message): bool => $is_wanted && !empty($message['channels'][$channel]['next'])
            && time() - $message['time'] < 2 * DAY_IN_SECONDS;
        $messages = array_filter($this->options->state['messages'], $is_waiting);
        return array_map(fn (array $message): array => $message['channels'][$channel], $messages);
    }
}
