<?php

namespace Cronloupe\Companion\Routes;

/** The option `cron`. WordPress unserializes it on every request, so what goes into it is checked here. */
final class CronRow
{
    private const MAX_BYTES = 20000000;

    /** Null: there is none. True: the client has these bytes already. Sets `$digest` to theirs. */
    public static function read(?string $known, ?string &$digest = null)
    {
        $value = (new Options('options'))->current('cron', false)['value'] ?? null;
        $digest = $value === null ? null : hash('sha256', $value);
        if ($value === null || $digest === $known) {
            return $value === null ? null : true;
        }
        if (strlen($value) > self::MAX_BYTES) {
            return ['size' => strlen($value)];
        }
        return function_exists('gzcompress') && strlen($value) > 2000 ? ['packed' => gzcompress($value, 1)] : $value;
    }

    /** Each piece is new bytes, or the start and length of a span of the old row. False if that has changed. */
    public static function swap(?string $old_digest, array $pieces, string $new_digest): bool
    {
        $options = new Options('options');
        $row = $options->current('cron');
        if (($row ? hash('sha256', $row['value']) : null) !== $old_digest) {
            return false;
        }
        [$old, $new] = [$row['value'] ?? '', ''];
        foreach ($pieces as $piece) {
            $new .= is_array($piece) ? substr($old, (int) $piece[0], (int) $piece[1]) : $piece;
            if (strlen($new) > self::MAX_BYTES) {
                throw new Refusal('too_large');
            }
        }
        if (hash('sha256', $new) !== $new_digest) {
            throw new Refusal('malformed');
        }
        // Some object caches unserialize an option twice, which would make a row of the text, objects and all.
        if (strpos(trim($new), 's:') === 0) {
            throw new Refusal('unreadable');
        }
        self::check_objects($old, $new);
        self::check_php_events(self::php_events($old), self::php_events($new));
        $swapped = $new === $old || $options->replace($row, ['cron', $new, 'yes']);
        // This request loaded the old row too, and a plugin may yet save the row before it ends.
        cronloupe_companion_cache_delete([['options', 'alloptions'], ['options', 'notoptions'], ['options', 'cron']]);
        return $swapped;
    }

    public static function check_objects(string $old, string $new): void
    {
        $scan = new Serialized($new);
        if (!$scan->is_readable) {
            throw new Refusal('unreadable');
        }
        // Most rows have none, and are not read twice.
        Seals::check('object', Options::may_hold_object($old) ? (new Serialized($old))->objects : [], $scan->objects);
    }

    /** Each is a pair of its place and its fingerprint. Nobody writes one anew; some may move or delete one. */
    public static function check_php_events(array $before, array $after): void
    {
        sort($before, SORT_REGULAR);
        sort($after, SORT_REGULAR);
        if ($before !== $after && !Rules::may_handle_php_events()) {
            throw new Refusal('php_event_rights');
        }
        // Numbered, so that a second copy is new too.
        $numbered = static function (array $events): array {
            $prints = [];
            foreach (array_count_values(array_column($events, 1)) as $print => $copies) {
                for (; $copies > 0; $copies--) {
                    $prints[] = Seals::fingerprint($print, (string) $copies);
                }
            }
            return $prints;
        };
        Seals::check('php_event', $numbered($before), $numbered($after));
    }

    /** As WordPress would find them, through whatever references. */
    private static function php_events(string $row): array
    {
        if (strpos($row, Rules::PHP_EVENT) === false) {
            return [];
        }
        $events = [];
        foreach ((array) @unserialize(trim($row), ['allowed_classes' => false]) as $time => $hooks) {
            $entries = ((array) $hooks)[Rules::PHP_EVENT] ?? [];
            foreach ((array) $entries as $key => $entry) {
                $events[] = ["at $time", Seals::fingerprint((string) $key, serialize($entry))];
            }
        }
        return $events;
    }
}
