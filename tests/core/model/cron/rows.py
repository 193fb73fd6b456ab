"""Cron rows for the tests: random ones made by PHP, and one of each kind of damage."""

import base64
import hashlib

from cronloupe_core.php.values import encode

RANDOM_VALUES = r"""
error_reporting(E_ALL & ~E_DEPRECATED);
eval('enum Suit { case Hearts; case Spades; }
class Order { public $id = 7; protected $total = 19.9; private $note = "é"; }
class Packed implements Serializable {
    public $data;
    function serialize() { return serialize($this->data); }
    function unserialize($text) { $this->data = unserialize($text); }
}');
function pick(...$choices) { return $choices[mt_rand(0, count($choices) - 1)]; }
function random_text() {
    $key = md5('a:0:{}');
    return pick('', '5', 'zoë 🎉', "two\nlines", '";}}i:1;', '}}}', 'r:2;', ';R:1;', "it's \\ %s",
        's:8:"interval";i:5;', '";}}}}s:7:"version";i:2;}', 'word' . mt_rand(),
        '";}}}}i:9;a:1:{s:1:"h";a:1:{s:32:"' . $key
        . '";a:2:{s:8:"schedule";b:0;s:4:"args";a:0:{}}}}');
}
function random_value($depth, $plain, $shared) {
    static $pool = [];
    switch (mt_rand(0, $depth > 2 ? 4 : ($plain ? 6 : 10))) {
        case 0: return pick(null, true, false);
        case 1: return pick(0, -1, mt_rand(), PHP_INT_MAX, PHP_INT_MIN);
        case 2: return pick(1.0, 0.1, 1e25, 1e-7, mt_rand() / 7);
        case 3: case 4: return random_text();
        case 5: case 6: return random_args($plain, $shared, $depth + 1);
        case 7: return pick(INF, -0.0, "nul\0byte", new Order);
        case 8: $value = (object) ['inner' => random_value($depth + 1, $plain, $shared)]; break;
        case 9: $value = new Packed; $value->data = [random_text(), new Order]; break;
        default: return $shared ? pick(Suit::Hearts, Suit::Spades, ...array_slice($pool, -3)) : 1;
    }
    return $pool[] = $value;
}
function random_args($plain = false, $shared = true, $depth = 0) {
    $args = [];
    for ($left = mt_rand(0, 3); $left; $left--) {
        $value = random_value($depth, $plain, $shared);
        if (mt_rand(0, 5)) { $args[] = $value; }
        else { $args[pick('name', '7', -3, 'é')] = $value; }
    }
    if (!$plain && $shared && !mt_rand(0, 12)) {
        $args['same'] = 5;
        $args['again'] = &$args['same'];
    }
    return $args;
}
function add_event(&$row, $time, $hook, $args, $schedule = false) {
    $entry = ['schedule' => $schedule, 'args' => $args] + ($schedule ? ['interval' => 86400] : []);
    $row[$time][$hook][md5(serialize($args))] = $entry;
}
function random_row($size, $shared) {
    for ($row = []; $size; $size--) {
        $hook = pick('a', 'b', 'wp_long_hook_name', 'quo"te', 'é', '12', '', '}');
        $time = 1900000000 + mt_rand(0, 12);
        add_event($row, $time, $hook, random_args(false, $shared), pick(false, 'daily'));
    }
    return $row;
}
function stored($row) {
    uksort($row, 'strnatcasecmp');
    return base64_encode(serialize($row + ['version' => 2]));
}
function listed($row) {
    $events = [];
    foreach ($row as $time => $hooks) {
        foreach ($time === 'version' ? [] : $hooks as $hook => $entries) {
            foreach ($entries as $key => $entry) {
                $events[] = [$time, (string) $hook, $key, $entry['schedule'] ?: null,
                    $entry['interval'] ?? null, base64_encode(serialize($entry['args']))];
            }
        }
    }
    return $events;
}
"""


def random_rows(php, seed, number, size=12):
    """Half of them share objects between events."""
    code = "mt_srand($input[0]); return array_map(fn ($n) => "
    code += "stored(random_row(mt_rand(0, $input[2]), $n % 2)), range(1, $input[1]));"
    return [base64.b64decode(row) for row in php(RANDOM_VALUES + code, [seed, number, size])]


def as_php_lists(php, rows):
    """For each row, its events as PHP sees them; None where it cannot read the row."""
    listings = php(
        RANDOM_VALUES + "return array_map(function ($text) {"
        "$row = unserialize(base64_decode($text)); return $row ? listed($row) : null; }, $input);",
        [base64.b64encode(row).decode() for row in rows],
    )
    return [
        None if events is None else [(*e[:5], base64.b64decode(e[5])) for e in events]
        for events in listings
    ]


def key(args):
    return hashlib.md5(encode(args)).hexdigest()


def one_off(args, stored_args=None):
    return {key(args): {"schedule": False, "args": args if stored_args is None else stored_args}}


PAST, FUTURE = 1_700_000_000, 2_100_000_000
HEALTHY = {PAST + 60: {"probe_ok": one_off([1])}}
VERSION = {"version": 2}


def _with_odd(when, content):
    return encode({when: content, **HEALTHY, **VERSION})


# Each holds one healthy, due `probe_ok`. Then: the problem that is flagged, and how often
# `probe_odd` fires after a repair.
DAMAGED = {
    "future first": (_with_odd(FUTURE, {"probe_odd": one_off([])}), "OUT_OF_ORDER", 0),
    "word for a time": (_with_odd("daily", {"probe_odd": one_off([])}), "WORD_TIME", 0),
    "time zero": (_with_odd(0, {"probe_odd": one_off([])}), "BAD_TIME", 1),
    "negative time": (_with_odd(-5, {"probe_odd": one_off([])}), "BAD_TIME", 1),
    "empty time": (_with_odd("", {"probe_odd": one_off([])}), "BAD_TIME", 1),
    "stale key": (_with_odd(PAST, {"probe_odd": one_off(["old"], ["new"])}), "KEY_MISMATCH", 1),
    "text for arguments": (_with_odd(PAST, {"probe_odd": one_off("b1")}), "ARGS_NOT_ARRAY", 1),
    "text for an entry": (_with_odd(PAST, {"probe_odd": {key([]): "daily"}}), "NOT_AN_EVENT", 0),
    "null for an entry": (_with_odd(PAST, {"probe_odd": {key([]): None}}), "NOT_AN_EVENT", 0),
    "nested by WordPress": (
        _with_odd(PAST, {"probe_odd": {key(None): one_off([3])}}),
        "NOT_AN_EVENT",
        1,
    ),
    "false for a hook": (_with_odd(PAST, {"probe_odd": False}), "NOT_A_GROUP", 0),
    "false for a time": (_with_odd(PAST, False), "NOT_A_GROUP", 0),
}

# Unusual, but WordPress copes.
TOLERATED = {
    "decimal time": _with_odd(f"{PAST}.5", {"probe_odd": one_off([])}),
    "empty groups": encode({5: [], 6: {"hook": []}, **HEALTHY, **VERSION}),
    "extra field": _with_odd(PAST, {"x": {key([]): {"args": [], "schedule": False, "mine": 1}}}),
    "no interval": _with_odd(PAST, {"x": {key([]): {"schedule": "own", "args": []}}}),
    "version first": encode({**VERSION, **HEALTHY}),
}
