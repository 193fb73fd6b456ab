<?php
// Single items of the site's object cache, through whatever drop-in it has. Never a flush.

// Once wp-config.php has been read.
Cronloupe_Bridge::filter('enable_wp_debug_mode_checks', function ($passed_on) {
    $data = Cronloupe_Bridge::$request['data'];
    // W3 Total Cache keeps transients in the database too, and tidies up as it reads.
    add_filter('query', function ($query) {
        return Cronloupe_Bridge::$request['data']['changes'] ? $query : Cronloupe_Look::drop_write($query);
    }, PHP_INT_MAX);
    if (is_multisite()) {
        // Looking the site up would put it and its network into the cache.
        $GLOBALS['blog_id'] = $data['blog'];
        $GLOBALS['current_blog'] = (object) ['blog_id' => $data['blog'], 'site_id' => 1];
        $GLOBALS['current_site'] = (object) ['id' => 1, 'blog_id' => 1, 'site_name' => 'Network', 'domain' => ''];
        add_filter('pre_site_option_ms_files_rewriting', '__return_zero');
    }
    return $passed_on;
});

function cronloupe_command(array $data): array
{
    if (!Cronloupe_Bridge::uses_cache()) {
        return ['reach' => wp_using_ext_object_cache() ? 'off' : (cronloupe_has_drop_in() ? 'dormant' : 'absent')];
    }
    if ($data['needs_witness'] && !cronloupe_cache_is_vouched_for() && !cronloupe_cache_options()) {
        return ['reach' => 'unproven'];
    }
    $value = call_user_func("cronloupe_cache_{$data['operation']}", ...$data['arguments']);
    $lost = cronloupe_cache_can('redis_status') && !$GLOBALS['wp_object_cache']->redis_status();
    return ['reach' => $lost ? 'lost' : 'shared', 'value' => $value];
}

/** One may switch itself off on the command line, or lack an extension there. */
function cronloupe_has_drop_in(): bool
{
    // Performance Lab uses the file to time requests, and keeps a real one under another name.
    $name = defined('PERFLAB_OBJECT_CACHE_DROPIN_VERSION') ? 'object-cache-plst-orig' : 'object-cache';
    return file_exists(WP_CONTENT_DIR . "/$name.php");
}

function cronloupe_cache_can(string $method): bool
{
    $cache = $GLOBALS['wp_object_cache'] ?? null;
    return is_object($cache) && method_exists($cache, $method);
}

/** The options that some other process has cached. With another serializer they come out as noise. */
function cronloupe_cache_options(): array
{
    $options = $GLOBALS['wpdb']->num_queries ? null : wp_cache_get('alloptions', 'options', true);
    return is_array($options) ? $options : [];
}

/** A copy that an earlier process left under another prefix falls behind the database. */
function cronloupe_cache_is_current(): bool
{
    global $wpdb;
    $options = cronloupe_cache_options();
    if (!isset($options['cron'])) {
        return (bool) $options;
    }
    $stored = $wpdb->get_var("SELECT option_value FROM $wpdb->options WHERE option_name = 'cron'");
    // W3 Total Cache may hand it back unserialized.
    return $stored === (is_array($options['cron']) ? serialize($options['cron']) : $options['cron']);
}

/** Each write drops the options, so this item stands in for them until the site has refilled them. */
function cronloupe_cache_is_vouched_for(): bool
{
    return wp_cache_get('vouched', 'cronloupe', true) === 'yes';
}

function cronloupe_cache_has_witness(): bool
{
    return cronloupe_cache_is_vouched_for() || cronloupe_cache_is_current();
}

function cronloupe_cache_vouch(): bool
{
    return (bool) wp_cache_set('vouched', 'yes', 'cronloupe', HOUR_IN_SECONDS);
}

function cronloupe_cache_clear_witness(): bool
{
    return cronloupe_cache_delete([['cronloupe', 'vouched'], ['options', 'alloptions']]);
}

function cronloupe_cache_forget(array $items): bool
{
    cronloupe_cache_vouch();
    return cronloupe_cache_delete($items);
}

function cronloupe_cache_value(string $group, string $key)
{
    $value = wp_cache_get($key, $group, true);
    return $value === false || $value === null ? null : (is_scalar($value) ? (string) $value : serialize($value));
}

function cronloupe_cache_get(array $items): array
{
    return array_map(function (array $item) {
        return cronloupe_cache_value(...$item);
    }, $items);
}

/** Null where the cache does not tell, and in the place of an item that never expires. */
function cronloupe_cache_expiries(array $items)
{
    $redis = cronloupe_cache_redis();
    return $redis ? array_map(function (array $item) use ($redis) {
        $name = $GLOBALS['wp_object_cache']->build_key($item[1], $item[0]);
        list($now, $left) = $redis->multi()->time()->pttl($name)->exec();
        return $left === -1 ? null : $now[0] + $now[1] / 1e6 + $left / 1000;
    }, $items) : null;
}

function cronloupe_cache_delete(array $items): bool
{
    foreach ($items as list($group, $key)) {
        if (!wp_cache_delete($key, $group) && wp_cache_get($key, $group, true) !== false) {
            // A request may have put it there just now. Failing twice is no such chance.
            if (!wp_cache_delete($key, $group) && wp_cache_get($key, $group, true) !== false) {
                return false;
            }
        }
    }
    return true;
}

function cronloupe_cache_swap(array $item, $expected, $new, int $lifetime): bool
{
    list($group, $key) = $item;
    $value = $new === null ? null : maybe_unserialize($new);
    if ($expected === null && $new !== null) {
        return (bool) wp_cache_add($key, $value, $group, $lifetime);
    }
    // WordPress's cache functions have no conditional delete, but Redis has.
    $redis = $new === null && $expected !== null ? cronloupe_cache_redis() : null;
    $name = $redis ? $GLOBALS['wp_object_cache']->build_key($key, $group) : '';
    if ($redis) {
        $redis->watch($name);
    }
    if (cronloupe_cache_value($group, $key) !== $expected) {
        $redis && $redis->unwatch();
        return false;
    }
    if ($redis) {
        return $redis->multi()->del($name)->exec() === [1];
    }
    if ($new !== null) {
        return (bool) wp_cache_set($key, $value, $group, $lifetime);
    }
    return $expected === null || wp_cache_delete($key, $group);
}

/** The items, or null where the cache cannot list its keys, and the steps that it took. */
function cronloupe_cache_keys(array $groups, string $word, int $max_steps): array
{
    $redis = cronloupe_cache_redis();
    if (!$redis) {
        return [null, 0];
    }
    $found = [];
    $cursor = null;
    for ($step = 0; $step < $max_steps && $cursor !== 0; $step++) {
        foreach ($redis->scan($cursor, "*transient:*$word*", 10000) ?: [] as $name) {
            foreach ($groups as $group) {
                $start = substr($GLOBALS['wp_object_cache']->build_key('x', $group), 0, -1);
                if (strpos($name, $start) === 0) {
                    $found[] = [$group, substr($name, strlen($start))];
                }
            }
        }
    }
    return [$cursor === 0 ? $found : null, $step];
}

function cronloupe_cache_redis()
{
    $is_open = cronloupe_cache_can('redis_instance') && cronloupe_cache_can('build_key');
    $redis = $is_open ? $GLOBALS['wp_object_cache']->redis_instance() : null;
    return $redis instanceof Redis ? $redis : null;
}
