<?php
// The callbacks, of any hook, that are written in the given files, and when each file was changed.

function cronloupe_command(array $files): array
{
    $found = [];
    $wanted = array_flip(array_map('wp_normalize_path', $files));
    $core = wp_normalize_path(realpath(ABSPATH . WPINC)) . '/';
    foreach ($GLOBALS['wp_filter'] as $hook => $filter) {
        $is_of_wordpress = did_action($hook) > 0;
        $matches = [];
        foreach (array_column(array_merge([], ...array_values($filter->callbacks ?? [])), 'function') as $callback) {
            $code = cronloupe_reflect($callback);
            $file = $code ? wp_normalize_path((string) $code->getFileName()) : '';
            $is_of_wordpress = $is_of_wordpress || strpos($file, $core) === 0;
            if (isset($wanted[$file])) {
                $matches[] = [(string) $hook, $file, $code->getStartLine(), $code->getEndLine()];
            }
        }
        foreach ($matches as $match) {
            $found[] = array_merge($match, [$is_of_wordpress]);
        }
    }
    return ['callbacks' => $found, 'changed' => array_map('intval', @array_map('filemtime', $files))];
}

function cronloupe_reflect($callback)
{
    try {
        if ($callback instanceof Closure || (is_string($callback) && !strpos($callback, '::'))) {
            return new ReflectionFunction($callback);
        }
        $parts = is_string($callback) ? explode('::', $callback, 2) : $callback;
        return new ReflectionMethod(...(is_array($parts) ? $parts : [$callback, '__invoke']));
    } catch (Throwable $unknown) {
        return null;
    }
}
