<?php
/**
 * Plugin Name: Lab object cache
 *
 * A persistent cache in Redis, Memcached or APCu, with the key layout of Redis Object Cache.
 */

/** With the methods of Memcached. On the command line APCu is off, and stores nothing. */
class Lab_Apcu
{
    public function __call($name, $arguments)
    {
        $functions = ['get' => 'fetch', 'set' => 'store', 'flush' => 'clear_cache'];
        return call_user_func('apcu_' . ($functions[$name] ?? $name), ...$arguments);
    }
}

class WP_Object_Cache
{
    public $blog;
    public $global_groups = [];
    public $local_groups = [];
    public $local = [];
    public $server;

    public function __construct()
    {
        $this->blog = is_multisite() ? get_current_blog_id() : $GLOBALS['table_prefix'];
        if (defined('LAB_APCU')) {
            $this->server = new Lab_Apcu();
            return;
        }
        if (defined('LAB_MEMCACHED_PORT')) {
            $this->server = new Memcached();
            $this->server->addServer('127.0.0.1', LAB_MEMCACHED_PORT);
            return;
        }
        $this->server = new Redis();
        $this->server->connect(WP_REDIS_HOST, WP_REDIS_PORT);
        defined('WP_REDIS_PASSWORD') && $this->server->auth(WP_REDIS_PASSWORD);
        defined('WP_REDIS_DATABASE') && $this->server->select(WP_REDIS_DATABASE);
    }

    public function build_key($key, $group)
    {
        $scope = is_multisite() && isset($this->global_groups[$group]) ? '' : $this->blog;
        $salt = defined('WP_REDIS_PREFIX') ? WP_REDIS_PREFIX : '';
        return $salt . trim($scope, '_') . ':' . ($group ?: 'default') . ':' . strtr($key, ':', '-');
    }

    public function redis_instance()
    {
        return $this->server;
    }

    public function get($key, $group, $force, &$found)
    {
        $name = $this->build_key($key, $group);
        if (!isset($this->local_groups[$group]) && ($force || !isset($this->local[$name]))) {
            $stored = $this->server->get($name);
            $this->local[$name] = $stored === false ? null : $stored;
        }
        $found = isset($this->local[$name]);
        return $found ? $this->decode($this->local[$name]) : false;
    }

    public function store($key, $value, $group, $expire, $only_new)
    {
        $name = $this->build_key($key, $group);
        $stored = $this->encode($value);
        $expire = max(0, (int) $expire);
        if ($only_new && isset($this->local[$name])) {
            return false;
        }
        if (isset($this->local_groups[$group])) {
            $done = true;
        } elseif ($this->server instanceof Redis) {
            $flags = array_merge($only_new ? ['nx'] : [], $expire ? ['ex' => $expire] : []);
            $done = $this->server->set($name, $stored, $flags);
        } else {
            $done = $this->server->{$only_new ? 'add' : 'set'}($name, $stored, $expire);
        }
        if ($done) {
            $this->local[$name] = $stored;
        }
        return $done;
    }

    public function delete($key, $group)
    {
        $name = $this->build_key($key, $group);
        unset($this->local[$name]);
        return (bool) $this->server->{$this->server instanceof Redis ? 'del' : 'delete'}($name);
    }

    private function encode($value)
    {
        if (defined('WP_REDIS_IGBINARY')) {
            return igbinary_serialize($value);
        }
        return is_scalar($value) && !is_serialized($value) ? (string) $value : serialize($value);
    }

    private function decode($stored)
    {
        return defined('WP_REDIS_IGBINARY') ? igbinary_unserialize($stored) : maybe_unserialize($stored);
    }
}

function wp_cache_init()
{
    $GLOBALS['wp_object_cache'] = new WP_Object_Cache();
}

function wp_cache_get($key, $group = '', $force = false, &$found = null)
{
    return $GLOBALS['wp_object_cache']->get($key, $group, $force, $found);
}

function wp_cache_set($key, $value, $group = '', $expire = 0)
{
    return $GLOBALS['wp_object_cache']->store($key, $value, $group, $expire, false);
}

function wp_cache_add($key, $value, $group = '', $expire = 0)
{
    return $GLOBALS['wp_object_cache']->store($key, $value, $group, $expire, true);
}

function wp_cache_replace($key, $value, $group = '', $expire = 0)
{
    return wp_cache_get($key, $group) !== false && wp_cache_set($key, $value, $group, $expire);
}

function wp_cache_delete($key, $group = '')
{
    return $GLOBALS['wp_object_cache']->delete($key, $group);
}

function wp_cache_incr($key, $offset = 1, $group = '')
{
    $value = wp_cache_get($key, $group, true);
    return $value !== false && wp_cache_set($key, $value + $offset, $group) ? $value + $offset : false;
}

function wp_cache_decr($key, $offset = 1, $group = '')
{
    return wp_cache_incr($key, -$offset, $group);
}

function wp_cache_flush()
{
    $cache = $GLOBALS['wp_object_cache'];
    $cache->local = [];
    return $cache->server instanceof Redis ? $cache->server->flushDb() : $cache->server->flush();
}

function wp_cache_flush_runtime()
{
    $GLOBALS['wp_object_cache']->local = [];
    return true;
}

function wp_cache_supports($feature)
{
    return $feature === 'flush_runtime' && defined('WP_REDIS_HOST');
}

function wp_cache_switch_to_blog($blog)
{
    if (is_multisite()) {
        $GLOBALS['wp_object_cache']->blog = $blog;
    }
}

function wp_cache_add_global_groups($groups)
{
    $GLOBALS['wp_object_cache']->global_groups += array_fill_keys((array) $groups, true);
}

function wp_cache_add_non_persistent_groups($groups)
{
    $GLOBALS['wp_object_cache']->local_groups += array_fill_keys((array) $groups, true);
}

function wp_cache_close()
{
    return true;
}
