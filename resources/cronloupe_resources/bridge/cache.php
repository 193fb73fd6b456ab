<?php
// Single items of the site's object cache, through whatever drop-in it has. Never a flush.

function cronloupe_command(array $data)
{
    if (!wp_using_ext_object_cache()) {
        // A drop-in may switch itself off on the command line, or lack an extension there.
        return ['reach' => file_exists(WP_CONTENT_DIR . '/object-cache.php') ? 'dormant' : 'absent'];
    }
    if (!cronloupe_cache_is_shared()) {
        if ($data['may_write']) {
            wp_cache_set('witness', 'here', 'cronloupe', HOUR_IN_SECONDS);
        }
        return ['reach' => 'unproven'];
    }
    $value = call_user_func("cronloupe_cache_{$data['operation']}", ...$data['arguments']);
    $cache = $GLOBALS['wp_object_cache'];
    $lost = method_exists($cache, 'redis_status') && !$cache->redis_status();
    return ['reach' => $lost ? 'lost' : 'shared', 'value' => $value];
}

/** Only an item that another process left shows that the cache is up, and not private to this one. */
function cronloupe_cache_is_shared()
{
    return wp_cache_get('witness', 'cronloupe', true)
        || (!$GLOBALS['wpdb']->num_queries && wp_cache_get('alloptions', 'options', true));
}

function cronloupe_cache_value($group, $key)
{
    $value = wp_cache_get($key, $group, true);
    return $value === false || $value === null ? null : (is_scalar($value) ? (string) $value : serialize($value));
}

function cronloupe_cache_get(array $items)
{
    return array_map(function ($item) {
        return cronloupe_cache_value(...$item);
    }, $items);
}

/** Null where the cache does not tell, and in the place of an item that never expires. */
function cronloupe_cache_expiries(array $items)
{
    $redis = cronloupe_cache_redis();
    return $redis ? array_map(function ($item) use ($redis) {
        $name = $GLOBALS['wp_object_cache']->build_key($item[1], $item[0]);
        list($now, $left) = $redis->multi()->time()->pttl($name)->exec();
        return $left === -1 ? null : $now[0] + $now[1] / 1e6 + $left / 1000;
    }, $items) : null;
}

function cronloupe_cache_delete(array $items)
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

function cronloupe_cache_swap(array $item, $expected, $new, $lifetime)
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
function cronloupe_cache_keys(array $groups, $word, $max_steps)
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
    $cache = $GLOBALS['wp_object_cache'];
    $is_open = method_exists($cache, 'redis_instance') && method_exists($cache, 'build_key');
    return $is_open && $cache->redis_instance() instanceof Redis ? $cache->redis_instance() : null;
}
