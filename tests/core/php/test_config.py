import json
import random
import subprocess

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.php.config import PREFIX, DbHost, parse_db_host, read_config
from cronloupe_core.php.source.value import Unknown

SEEN = "putenv('DB_NAME=a'); getenv('DB_NAME');"  # Shows that the environment is the site's.
# Each defines X. PHP says to what.
SPELLINGS = [
    r"""define('X', 'it\'s \\ \n "$a" // no /* comment */ ?>');""",
    r"""define("X", "\x41\101\u{e9}\$\"\q\e\400 { $ {\$");""",
    "# define('X', 'a');\n// define('X', 'b');\n/* define('X', 'c'); */ DEFINE ( 'X' /**/, 'd', );",
    "const Y = 'a', X = Y . 'b';",
    "@\\define('X', b'first'); @define('X', 'second');",
    "defined('X') || define('X', 1); defined('X') or define('X', 2);",
    "if (!defined('X')): define('X', 'a'); else: define('X', 'b'); endif;",
    "if (!defined('ABSPATH')) exit; define('X', 0x1F . 017 . 0b11 . 1_0 . true . null);",
    "$a = 'x'; $a .= 'y'; $b = ['k' => 1, 'z']; "
    "define('X', \"$a {$a}s ${a} $b[k] {$b['k']} $b[0]\");",
    "$n = 'a'; define('X', <<<E\n    one $n\\t\\\"\n\n      two {$n}\n    E);",
    "define('X', <<<'E'\r\n  $raw \\n\r\n  b\r\n  E\r\n);",
    "define('X', <<<E\nE);",
    f"{SEEN} define('X', getenv('NOT_SET_1') ?: $_ENV['NOT_SET_2'] ?? 'default');",
    f"{SEEN} define('X', getenv('NOT_SET') !== false ? getenv('NOT_SET') : 'default');",
    f"{SEEN} define('X', isset($_SERVER['NOT_SET']) ? 'a' : (empty($nothing) ? 'b' : 'c'));",
    "$u = parse_url('mysql://u:p@s:s@[::1]:1/db?a'); define('X', $u['pass'] . $u['host']);",
    "putenv('A_B=c=d'); define('X', getenv('A_B'));",
    "$e = 'b'; switch ($e) { case 'a': $v = 1; break; case 'b': case 'c': $v = 2;"
    " default: $v .= 3; } define('X', $v);",
    "define('X', match ('b') { 'a' => 1, 'c', 'b' => 2, default => 3 });",
    "foreach (['W' => 1, 'X' => 2] as $k => $v) { if (defined($k)) continue; define($k, $v); }",
    "define('X', pick('a')); function pick($a, $b = 'z') { if (!$a) return 1; return $a . $b; }",
    "function set() { global $v; $v = 'in'; $w = 'in'; } $w = 'out'; set(); define('X', $v . $w);",
    "$u = parse_url('mysql://u:p%40@h:1/db'); define('X', urldecode($u['pass'])"
    " . substr($u['path'], 1) . $u['port']);",
    "$c['db']['name'] = ' A '; [$p, $q] = explode(':', 'h:1'); "
    "define('X', sprintf('%s-%d%%', strtolower(trim($c['db']['name'])), $q) . $p);",
    "define('X', 60 * 5 + (int) '7 days' - -1);",
    "define('X', base64_decode('cMOkc3M=') . str_replace('a', 'b', 'banana'));",
    "define('X', dirname('/a/b/c', 2) . basename('/a/b/') . <<<'E'\n\n\nE);",
    "?>\n<?php define('X', 'a') ?>\n<?php ",
    "define('X', 'pä€ß');",
    "define('X', dirname('') . 'a');",
    "try { define('X', 'a'); } catch (Exception $e) { define('X', 'b'); }",
]


def ask_php(tmp_path, sources):
    """The constants that each source defines."""
    for number, source in enumerate(sources):
        (tmp_path / f"{number}.php").write_bytes(source)
    runner = (
        "define('ABSPATH', '/'); ob_start(); include $argv[1]; ob_end_clean(); $all = [];"
        "foreach (get_defined_constants(true)['user'] as $k => $v) $all[$k] = bin2hex((string) $v);"
        "echo json_encode($all);"
    )
    answers = []
    for number in range(len(sources)):
        command = ["php", "-n", "-d", "display_errors=stderr", "-r", runner, f"{number}.php"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr
        answers.append({k: bytes.fromhex(v) for k, v in json.loads(done.stdout).items()})
    return answers


def as_bytes(config, name):
    value = config.text(name)
    return value if value is None else value.encode("utf-8", "surrogateescape")


@pytest.mark.parametrize("code", SPELLINGS)
@pytest.mark.lab
def test_agrees_with_php(tmp_path, code):
    source = f"<?php\n{code}\n".encode()
    (expected,) = ask_php(tmp_path, [source])
    assert as_bytes(read_config(source), "X") == expected["X"]


def random_text(rng):
    pieces = [*"ab1 '\"\\${}#;?>/*\t\n", "é", "\\n", "\\x4", "\\7", "\udce9", "\udc85", "\udca0"]
    return "".join(rng.choices(pieces, k=rng.randrange(8)))


def random_literal(rng):
    text = random_text(rng)
    escaped = text.replace("\\", "\\\\") if rng.random() < 0.5 else text.replace("\\", "\\q")
    double = escaped.replace("$", "\\$") + rng.choice(["", " $v ", "{$v}", "\\x41\\n", "\\u{20ac}"])
    return rng.choice(
        [
            "'" + escaped.replace("'", "\\'") + "'",
            '"' + double.replace('"', '\\"') + '"',
            "<<<END\n  " + double.replace("\n", "\n  ") + "\n  END",
            "<<<'END'\n" + text + "\nEND",
            rng.choice(
                ["0", "1", "7", "''", "'0'", "'1.0'", "true", "FALSE", "null", "$v", "$none"]
            ),
        ]
    )


def random_expression(rng, depth=3):
    if not depth or rng.random() < 0.25:
        return random_literal(rng)
    forms = [
        *(f"({{}} {sign} {{}})" for sign in (".", ".", "?:", "??", "==", "!==", "&&", "or")),
        *("({} ? {} : {})", "(!{})", "trim({})", "((int) {})", "strtoupper({})", "empty({})"),
        *("(getenv('NOT_SET') ?: {})", "($v = {})", "(mt_rand(0, 1) ? {} : {})"),
    ]
    return rng.choice(forms).format(*(random_expression(rng, depth - 1) for _ in range(3)))


def random_config(rng, constants):
    forms = [
        "define('{name}', {0});",
        "if ({0}) {{ define('{name}', {1}); }} else define(\"{name}\", {2});",
        "if ({0}) define('{name}', {1}); /* or */ defined('{name}') || define('{name}', {2});",
        "switch ({0}) {{ case {1}: $v = 'hit'; break; default: $v = {2}; }} define('{name}', $v);",
    ]
    lines = [
        "$v = 'v'; "
        + rng.choice(forms).format(*(random_expression(rng) for _ in range(3)), name=f"C{number}")
        for number in range(constants)
    ]
    return "\n".join([f"<?php {SEEN}", *lines]).encode("utf-8", "surrogateescape")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.lab
def test_random_configs_are_never_misread(tmp_path, seed):
    source = random_config(random.Random(seed), 150)
    (expected,) = ask_php(tmp_path, [source])
    config = read_config(source)
    assert config.syntax_error == ""
    known = {name: as_bytes(config, name) for name in expected if config.text(name) is not None}
    del known["ABSPATH"]
    assert known == {name: expected[name] for name in known}
    assert len(known) > 100


@pytest.mark.parametrize("seed", range(3))
def test_damaged_source_never_crashes(seed):
    rng = random.Random(seed)
    for _ in range(400):
        source = bytearray(f"<?php {rng.choice(SPELLINGS)} define('LAST', 1);".encode())
        at = rng.randrange(6, len(source))
        source[at : at + rng.randrange(4)] = rng.choice(
            [b"", b"'", b"(", b"$", b"\0", b"\xff", b","]
        )
        assert read_config(bytes(source)).text("ABSPATH")


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("define('X', getenv('DB_PASS'));", "environment variable DB_PASS"),
        ("define('X', 'a' . $_ENV['TAIL']);", "environment variable TAIL"),
        ("define('X', getenv('DB_USER') ?: 'root');", "environment variable DB_USER"),
        ("define('X', env('DB_USER', 'root'));", "environment variable DB_USER"),
        ("define('X', $_SERVER['RDS_HOSTNAME'] ?? 'localhost');", "RDS_HOSTNAME"),
        ("if (empty($_ENV['ON_HOST'])) define('X', 1); else define('X', 2);", "ON_HOST"),
        ("define('X', array_key_exists('STAGE', $_ENV) ? 1 : 2);", "STAGE"),
        (
            "switch (getenv('STAGE')) { case 1: define('X', 1); default: define('X', 2); }",
            "STAGE",
        ),
        ("define('X', vault('db'));", "vault()"),
        ("if ($_SERVER['HTTP_HOST'] == 'a') define('X', 1); else define('X', 2);", "HTTP_HOST"),
        ("if (gethostname() == 'a') define('X', 1); define('X', 2);", "gethostname()"),
        ("if (gethostname() == 'a') return; define('X', 2);", "gethostname()"),
        ("include __DIR__ . '/local.php'; defined('X') or define('X', 1);", "local.php"),
        ("require 'secrets.php';", "secrets.php"),
        ("$v = 'default'; include 'secrets.php'; define('X', $v);", "secrets.php"),
        ("$v = 1; while (more()) { $v++; } define('X', $v);", "line 1"),
        ("$v = 'aaaa'; " + "$v .= $v; " * 60 + "define('X', $v);", "very long"),
    ],
)
def test_what_cannot_be_known_is_named(code, why):
    config = read_config(code.encode())
    assert config.text("X") is None
    assert why in config.depends_on("X")


def test_what_holds_on_every_course_is_known():
    config = read_config(
        b"if (a()) { define('X', 1); define('Y', 1); } else { define('X', 1); }"
        b"if (b()) { $table_prefix = 'no_'; die('down'); } $table_prefix ??= 'wp_';"
    )
    assert (config.text("X"), config.text(PREFIX)) == ("1", "wp_")
    assert isinstance(config.values["Y"], Unknown)


def test_cron_and_network_constants():
    config = read_config(
        b"\xef\xbb\xbf<?php\r\ndefine('DISABLE_WP_CRON', 'false'); define('MULTISITE', 0);\r\n"
        b"define('ALTERNATE_WP_CRON', flag()); define('WP_CRON_LOCK_TIMEOUT', 2 * 60);\r\n"
        b"require_once(ABSPATH . 'wp-settings.php'); define('SUBDOMAIN_INSTALL', true);"
    )
    names = ("DISABLE_WP_CRON", "MULTISITE", "ALTERNATE_WP_CRON", "SUBDOMAIN_INSTALL")
    assert [config.flag(name) for name in names] == [True, False, None, False]
    assert config.text("WP_CRON_LOCK_TIMEOUT") == "120"


@pytest.mark.parametrize(
    "code",
    [
        "define('X', " + "(" * 5000 + "1" + ")" * 5000 + ");",
        "function f() { f(); f(); } f();",
        "$a = [1,2,3,4,5,6,7,8,9];" + "foreach ($a as $v) " * 12 + "$b = 1;",
    ],
    ids=["nested", "recursive", "endless"],
)
def test_source_past_the_limits_is_refused(code):
    with pytest.raises(InvalidInput, match="by hand"):
        read_config(code.encode())


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("db.example.com", ("db.example.com", None, "")),
        ("10.0.0.1:3307", ("10.0.0.1", 3307, "")),
        ("localhost:/run/my.sock", ("localhost", None, "/run/my.sock")),
        (":/run/my.sock", ("localhost", None, "/run/my.sock")),
        ("localhost:3307:/run/my.sock", ("localhost", 3307, "/run/my.sock")),
        ("10.0.0.1:/run/my.sock", ("10.0.0.1", None, "")),
        ("::1", ("::1", None, "")),
        ("[fd00::1]:3307", ("fd00::1", 3307, "")),
        ("", ("localhost", None, "")),
    ],
)
def test_db_host(value, expected):
    assert parse_db_host(value) == DbHost(*expected)


def test_a_stray_dot_is_no_number():
    assert read_config(b"<?php define('X', . . true);").text("X") is None
