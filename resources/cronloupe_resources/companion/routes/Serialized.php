<?php

namespace Cronloupe\Companion\Routes;

/**
 * Finds the objects in serialized data without making any.
 *
 * It reads token by token, because unserialize makes an object even where a later key replaces it or
 * a later error discards it. What it does not know counts as unreadable.
 */
final class Serialized
{
    private const MAX_DEPTH = 200;
    private const TOKEN = '~\G(?:N;|b:[01];|i:[+-]?\d++;|d:[-+.\w]++;'
        . '|([rR]):(\d++);|a:(\d++):\{|([sOCE]):\+?(\d++):")~';

    /** A fingerprint of each object with all that it holds or refers to. */
    public array $objects = [];
    public bool $is_readable;
    private string $data;
    private int $at = 0;
    /** By PHP's numbering: a value's fingerprint, or its depth while it is still open. */
    private array $numbered = [null];

    public function __construct(string $data)
    {
        $this->data = trim($data);
        $this->is_readable = $this->value(0) !== null;
    }

    /** Null where it cannot be read. */
    private function value(int $depth, bool $is_key = false): ?string
    {
        if ($depth > self::MAX_DEPTH || !preg_match(self::TOKEN, $this->data, $token, 0, $this->at)) {
            return null;
        }
        [$text, $kind] = [$token[0], $token[0][0]];
        $this->at += strlen($text);
        if ($is_key && $kind !== 'i' && $kind !== 's') {
            return null;
        }
        $number = count($this->numbered);
        if (!$is_key && $kind !== 'R') {
            $this->numbered[] = $depth;
        }
        if ($kind === 'r' || $kind === 'R') {
            $target = (int) $token[2] < $number ? $this->numbered[(int) $token[2]] : null;
            $print = is_int($target) ? 'up' . ($depth - $target) : $target;
        } elseif ($kind === 'a') {
            $print = $this->members((int) $token[3], $depth);
        } else {
            $print = isset($token[5]) ? $this->after_name($kind, (int) $token[5], $depth) : $text;
        }
        if ($print !== null && strpos('OCE', $kind) !== false) {
            $this->objects[] = $print = Seals::fingerprint($print);
        }
        if (!$is_key && $kind !== 'R') {
            $this->numbered[$number] = $print;
        }
        return $print;
    }

    /** The rest of a string, an enum's case or an object. */
    private function after_name(string $kind, int $length, int $depth): ?string
    {
        $name = $this->bytes($length, $kind === 's' || $kind === 'E' ? '";' : '":');
        if ($name === null || $kind === 's' || $kind === 'E') {
            return $name === null ? null : "$kind$length:$name";
        }
        if (!preg_match('~\G(\d++):\{~', $this->data, $size, 0, $this->at)) {
            return null;
        }
        $this->at += strlen($size[0]);
        $body = $kind === 'O' ? $this->members((int) $size[1], $depth) : $this->bytes((int) $size[1], '}');
        return $body === null ? null : "$kind$length:$name$body";
    }

    private function members(int $count, int $depth): ?string
    {
        $hash = hash_init('sha256');
        for (; $count > 0; $count--) {
            $key = $this->value($depth + 1, true);
            $member = $key === null ? null : $this->value($depth + 1);
            if ($member === null) {
                return null;
            }
            hash_update($hash, $key . strlen($member) . ":$member");
        }
        return $this->bytes(0, '}') === null ? null : 'a' . hash_final($hash);
    }

    private function bytes(int $length, string $ending): ?string
    {
        if ($length > strlen($this->data) || substr($this->data, $this->at + $length, strlen($ending)) !== $ending) {
            return null;
        }
        $bytes = substr($this->data, $this->at, $length);
        $this->at += $length + strlen($ending);
        return $bytes;
    }
}
