"""The plugin on a real WordPress, with no part of the app running."""

import hashlib
import json
import re
import subprocess
import time
import urllib.request

import pytest

from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.site import Site
from tests.core.doing import run_now
from tests.lab.companion import cron_command, install_companion, recorded, run_cron
from tests.lab.php import PhpError
from tests.lab.process import wait_until
from tests.lab.runners import LOCKLESS, request_cron


def job(site, body, hook="shop_job", args=(), delay=-5, more=""):
    site.add_mu_plugin(
        f"<?php\n/* Plugin Name: Shop */\nadd_action('{hook}', function (...$args) {{"
        f" global $wpdb; {body} }}, 10, 9); {more}",
        hook,
    )
    return site.schedule(hook, args, delay=delay)


def finished(site):
    return wait_until(lambda: [row for row in recorded(site) if row["result"]])


def visit(site, **constants):
    site.configure(DISABLE_WP_CRON=None, WP_ACCESSIBLE_HOSTS="127.0.0.1", **constants)
    site.serve()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(f"{site.url}/wp-login.php", timeout=60).close()


def by_visit(site):
    # WordPress's hundredth of a second is too short to send the request on a busy machine.
    site.add_mu_plugin(
        "add_filter('cron_request', function ($r) { $r['args']['timeout'] = 5; return $r; });"
    )
    visit(site)


def by_curl(site):
    site.serve(fpm=True)
    request_cron(site)


def by_wp_cli(site):
    site.php(f"define('DOING_CRON', true); {LOCKLESS}", before="define('WP_CLI', true);")


def by_bridge(site):
    with Site(site.profile(path=str(site.path)), site.secrets) as app:
        run_now(app, [event for event in app.snapshot().events if event.hook == "shop_job"])


def by_our_request(site):
    site.serve()
    with Site(site.profile(), site.secrets) as app:
        run_now(app, [event for event in app.snapshot().events if event.hook == "shop_job"])


@pytest.mark.parametrize(
    ("start", "trigger", "holds_lock"),
    [
        (by_visit, "visit", True),
        (by_curl, "system-cron", True),
        (run_cron, "system-cron", True),
        (lambda site: visit(site, ALTERNATE_WP_CRON=True), "alternate", True),
        (by_wp_cli, "wp-cli", False),
        (lambda site: site.php(LOCKLESS), "script", False),
        (by_bridge, "cronloupe", True),
        (by_our_request, "cronloupe", True),
    ],
)
def test_each_trigger(site, start, trigger, holds_lock):
    due = job(site, "update_option('seen_lock', get_transient('doing_cron'));", args=[7])
    before = time.time()
    start(site)
    [run] = finished(site)
    assert (run["hook"], run["plugin"], run["result"]) == ("shop_job", "Shop", "ok")
    assert (run["started_by"], run["due"]) == (trigger, due)
    assert run["sig"] == hashlib.md5(b"a:1:{i:0;i:7;}").hexdigest()
    assert before <= run["started"] <= time.time()
    assert run["cron_lock"].encode() == (site.option("seen_lock") if holds_lock else b"")
    assert [row["started_by"] for row in recorded(site, "start")] == [trigger]


def test_cavalcade_as_the_trigger(site):
    site.add_mu_plugin("<?php namespace HM\\Cavalcade\\Plugin; function bootstrap() {}")
    site.sql("CREATE TABLE wp_cavalcade_jobs (id int, nextrun datetime)")
    site.sql("INSERT INTO wp_cavalcade_jobs VALUES (4, '2026-01-01 00:00:00')")
    site.php(
        """do_action('not_the_job', []);
        define('CAVALCADE_JOB_ID', 4); define('DOING_CRON', true);
        do_action_ref_array('probe_ok', [1]);""",
        before="define('WP_CLI', true);",
    )
    [run] = recorded(site)
    assert (run["hook"], run["started_by"], run["result"]) == ("probe_ok", "cavalcade", "ok")
    assert run["due"] == 1767225600


def test_a_start_with_nothing_due_is_recorded(site):
    run_cron(site)
    argv = "define('WP_CLI', true); $_SERVER['argv'] = explode(' ', 'wp --url=x {}');"
    site.php("", before=argv.format("cron event run --due-now"))
    site.php("", before=argv.format("cron event list"))
    starts = [(row["started_by"], row["details"]) for row in recorded(site, "start")]
    assert starts == [("system-cron", {"jobs": 0}), ("wp-cli", {"jobs": 0})]


SMALL_LIMIT = "ini_set('memory_limit', (string) (memory_get_usage(true) + (4 << 20)));"
DEATHS = [
    ("throw new LogicException('No stock');", "exception", "Uncaught LogicException: No stock"),
    ("missing();", "exception", "Call to undefined function missing()"),
    ("exit(3);", "exit", ""),
    ("wp_die('<p>Not allowed</p>');", "exit", "Not allowed"),
    ("trigger_error('Gave up', E_USER_ERROR);", "fatal", "Gave up"),
    (f"{SMALL_LIMIT} str_repeat('x', 1 << 30);", "memory", "Allowed memory size"),
    (
        f"{SMALL_LIMIT} for ($all = null;; $all = (object) ['next' => $all]);",
        "memory",
        "Allowed memory size",
    ),
    (f"{SMALL_LIMIT} $f = function () use (&$f) {{ $f(); }}; $f();", "memory", "Allowed memory"),
    ("set_time_limit(1); while (true);", "timeout", "Maximum execution time of 1 second"),
    ("$wpdb->query('START TRANSACTION'); throw new Error('Mid-way');", "exception", "Mid-way"),
    ('$wpdb->query("LOCK TABLES $wpdb->posts WRITE"); exit;', "exit", ""),
    ("$wpdb->close(); throw new Error('Offline');", "exception", "Offline"),
]


@pytest.mark.parametrize(("body", "result", "message"), DEATHS)
def test_each_way_of_dying(site, body, result, message):
    job(site, body)
    run_cron(site)
    [run] = recorded(site)
    assert run["result"] == result
    assert message in run["details"].get("error", {"message": ""})["message"]
    assert run["seconds"] is not None


def test_dying_behind_a_web_server_with_handlers_of_the_sites_own(site):
    (site.path / "wp-content/php-error.php").write_text("<?php die('Sorry');")
    site.serve(fpm=True)
    job(site, "trigger_error('Gave up', E_USER_ERROR);", "first")
    request_cron(site)
    assert [run["result"] for run in finished(site)] == ["fatal"]
    site.set_option("_transient_doing_cron", None)
    handler = "set_exception_handler(function () { update_option('handled', 'yes'); exit; });"
    job(site, "throw new Exception('Caught elsewhere');", "second", more=handler)
    request_cron(site)
    wait_until(lambda: [run["result"] for run in recorded(site)] == ["fatal", "exception"])
    assert site.option("handled") == b"yes"


@pytest.mark.parametrize("start", [run_cron, by_bridge])
def test_the_sites_error_handler_gets_only_the_levels_that_it_asked_for(site, start):
    handler = """add_action('wp_loaded', fn () => set_error_handler(function ($level, $message) {
        update_option('handled', get_option('handled') . $message);
    }, E_USER_WARNING), PHP_INT_MAX);"""
    body = "trigger_error('Old', E_USER_DEPRECATED); trigger_error('Low', E_USER_WARNING);"
    job(site, body, args=[1], more=handler)
    site.schedule("shop_job", [2], delay=-3)
    start(site)
    assert site.option("handled") == b"LowLow"
    assert [(run["result"], run["warnings"]) for run in recorded(site)] == [("ok", 1)] * 2


def test_an_exception_that_the_runner_catches(site):
    site.schedule("probe_throw", delay=-9)
    site.schedule("probe_ok", delay=-5)
    fire = "do_action_ref_array($hook, $entry['args']);"
    site.php(LOCKLESS.replace(fire, f"try {{ {fire} }} catch (Exception $e) {{}}"))
    assert [run["result"] for run in recorded(site)] == ["exception", "ok"]


def test_an_exception_on_which_the_runner_exits_as_wp_cli_does(site):
    site.schedule("probe_ok", delay=-9)
    site.schedule("probe_throw", delay=-5)
    callback = "current($GLOBALS['wp_filter']['probe_ok']->callbacks[10])['function']"
    with pytest.raises(PhpError, match="probe_nothing"):
        site.php(f"try {{ {LOCKLESS} }} catch (Exception $e) {{ exit({callback}); }}")
    fine, failed = recorded(site)
    assert (fine["result"], failed["result"]) == ("ok", "exception")
    assert failed["details"]["error"]["message"] == "Uncaught RuntimeException: The probe throws"


@pytest.mark.parametrize(("body", "result", "message"), [DEATHS[1], DEATHS[5], DEATHS[8]])
def test_a_crash_on_which_wp_die_exits_as_under_wp_cli(site, body, result, message):
    job(site, body, more="add_filter('wp_die_handler', fn () => fn () => exit(1));")
    run_cron(site, options=["-ddisplay_errors=0"])
    [run], [start] = recorded(site), recorded(site, "start")
    assert (run["result"], start["result"]) == (result, "ok")
    assert message in run["details"]["error"]["message"]


def test_an_exception_under_the_bridge(site):
    job(site, "throw new Exception('No stock');", delay=900)
    by_bridge(site)
    [run] = recorded(site)
    assert (run["result"], run["due"]) == ("exception", None)
    assert run["details"]["error"]["message"] == "Uncaught Exception: No stock"


def test_a_killed_job_keeps_its_row_and_loses_its_lock(site):
    site.schedule("probe_wait", delay=-5)
    with subprocess.Popen(cron_command(site)) as process:
        try:
            [run] = wait_until(lambda: recorded(site))
            assert site.sql("SELECT IS_USED_LOCK(%s)", [run["process_lock"]])[0][0]
        finally:
            process.kill()
    wait_until(lambda: not site.sql("SELECT IS_USED_LOCK(%s)", [run["process_lock"]])[0][0])
    assert recorded(site)[0]["result"] is None


def test_a_crash_while_wordpress_loads_is_on_the_start(site):
    site.add_mu_plugin("add_action('init', function () { missing(); });")
    run_cron(site)
    [start] = recorded(site, "start")
    assert start["result"] == "exception"
    assert start["details"]["error"]["file"] == "wp-content/mu-plugins/extra.php"


def test_what_a_job_takes(site):
    site.serve()
    site.configure(WP_ACCESSIBLE_HOSTS="127.0.0.1")
    (site.path / "slow.php").write_text("<?php usleep(80000);")
    job(
        site,
        f"""$wpdb->query('DO SLEEP(0.1)'); $wpdb->query('SELECT 1'); $wpdb->query('SELECT 2');
        wp_remote_get('{site.url}/slow.php?key=hidden'); wp_remote_get('{site.url}/slow.php');
        $big = str_repeat('x', 30 << 20); unset($big);
        for ($n = 0; $n < 5; $n++) {{ trigger_error('Low stock', E_USER_WARNING); }}
        @trigger_error('Silenced', E_USER_WARNING);""",
    )
    site.schedule("probe_ok", delay=-1)
    run_cron(site)
    run, light = recorded(site)
    assert run["queries"] >= 3
    assert 0.1 <= run["query_seconds"] < run["seconds"] - 0.16
    assert (run["requests"], list(run["details"]["hosts"])) == (2, ["127.0.0.1"])
    assert 0.16 <= run["request_seconds"] < run["seconds"] - 0.1
    assert run["warnings"] == 5
    assert [each["message"] for each in run["details"]["warnings"]] == ["Low stock"]
    assert (light["queries"], light["requests"], light["warnings"]) == (0, 0, 0)
    assert run["peak_memory"] > 30 << 20
    assert (light["peak_memory"] or 0) < run["peak_memory"] - (25 << 20)


def test_jobs_that_roll_back_nest_and_unhook(site):
    bodies = {
        "opens": "$wpdb->query('START TRANSACTION'); add_option('undone', 1);",
        "rolls_back": "$wpdb->query('ROLLBACK');",
        "nests": """wp_clear_scheduled_hook('probe_ok'); do_action('probe_ok');
            if (did_action('nests') < 2) { do_action('nests'); usleep(60000); }""",
        "unhooks": "remove_all_actions('unhooks');",
        "last": "update_option('running', implode(',', $GLOBALS['wp_current_filter']));",
    }
    site.schedule("probe_ok")
    for number, (hook, body) in enumerate(bodies.items()):
        job(site, body, hook, delay=number * 10 - 90)
    run_cron(site)
    runs = recorded(site)
    assert [(run["hook"], run["result"]) for run in runs] == [(hook, "ok") for hook in bodies]
    assert runs[2]["seconds"] >= 0.06
    assert site.option("undone") is None
    assert site.option("running") == b"last"


def test_named_arguments_and_a_plugin_that_unschedules_in_between(site):
    site.add_mu_plugin("""
        add_action('named', function ($order) { add_option('named', $order); });
        add_action('update_option_cron', fn () => wp_unschedule_event(5, 'elsewhere'));""")
    site.schedule("named", {"order": "7"}, delay=-5)
    run_cron(site)
    assert site.option("named") == b"7"
    assert [(run["hook"], run["result"]) for run in recorded(site)] == [("named", "ok")]


def test_a_network_shares_one_table(make_wordpress):
    site = install_companion(make_wordpress(multisite=True))
    site.add_mu_plugin("add_action('strays', function () { switch_to_blog(1); });")
    site.schedule("probe_ok", delay=-5)
    site.schedule("strays", delay=-5, blog=2)
    run_cron(site, blog=2)
    run_cron(site)
    runs = [(run["blog_id"], run["hook"], run["result"]) for run in recorded(site)]
    assert runs == [(2, "strays", "ok"), (1, "probe_ok", "ok")]
    assert "strays" in json.loads(site.option("cronloupe_code", blog=2))["asked"]


def test_a_rescheduling_error(site):
    site.schedule("probe_ok", delay=-5, schedule="hourly")
    site.add_mu_plugin("add_filter('pre_reschedule_event', '__return_false');")
    run_cron(site)
    [error] = recorded(site, "error")
    assert (error["hook"], error["result"]) == ("probe_ok", "reschedule")
    assert error["details"]["error"]["kind"] == "pre_reschedule_event_false"


def test_no_argument_output_or_secret_is_stored(site):
    job(
        site,
        """echo 'printed-text';
        trigger_error("Mail to {$args[0]['to']} bounced", E_USER_WARNING);
        throw new Exception('//a.test/?api_key=abc123xyz as ' . DB_PASSWORD . ' café');""",
        args=[{"to": "someone@example.org"}],
    )
    run_cron(site)
    [run] = recorded(site)
    assert run["details"]["warnings"][0]["message"] == "Mail to **** bounced"
    assert run["details"]["error"]["message"].endswith("?api_key=**** as **** café")
    assert "printed-text" not in str(run)


@pytest.mark.parametrize(
    ("argument", "quoted"),
    [
        (" ".join(f"wörd{n}" for n in range(900)), "$args[0]"),
        (" ".join(f"wörd{n}" for n in range(900)), "substr(json_encode($args[0]), 1)"),
        ("Dear Mrs Robinson of Elm Street, your results", "substr($args[0], 0, 30)"),
        ([f"user{n}@example.org" for n in range(900)], "$args[0][850]"),
    ],
    ids=["long", "long in JSON", "cut short", "one of many"],
)
def test_an_argument_is_masked_however_large(site, argument, quoted):
    job(site, f"throw new Error('Not sent: ' . {quoted});", args=[argument])
    run_cron(site)
    assert recorded(site)[0]["details"]["error"]["message"] == "Uncaught Error: Not sent: ****"


def test_the_plugin_masks_as_the_app_does(site):
    messages = [
        'Reply: {"access_token":"abcd1234efgh","scope":"all"}',
        "Access denied (using password: YES)",
        "Invalid token: expired",
        "Authorization: Bearer abcdefghijklmnop0123 refused",
        "mysql://root:p@ss@db/x failed, [secret] => hunter22",
        "Nothing secret here, 100% 'quoted' \\ café",
        "sk_live_0123456789abcdef",
    ]
    code = "return array_map(fn ($m) => Cronloupe\\Companion\\Masking::apply($m, []), $input);"
    masked = site.php(code, messages, before="define('WP_CLI', true);")
    assert masked == [masked_text(message) for message in messages]
    assert sum("****" in message for message in masked) == 4


@pytest.mark.parametrize("fault", ["missing", "not to be created", "full", "of another shape"])
def test_jobs_run_whatever_is_wrong_with_the_table(site, fault):
    site.configure(WP_DEBUG=True)
    site.add_mu_plugin("error_reporting(E_ALL & ~E_DEPRECATED);", "a")
    if fault == "full":
        site.sql("ALTER TABLE wp_cronloupe_runs MODIFY id tinyint AUTO_INCREMENT")
        site.sql("INSERT INTO wp_cronloupe_runs (id, started) VALUES (127, UNIX_TIMESTAMP())")
    elif fault == "of another shape":
        site.sql("ALTER TABLE wp_cronloupe_runs DROP started")
    else:
        site.sql("DROP TABLE wp_cronloupe_runs")
    if fault == "not to be created":
        site.sql(f"REVOKE CREATE ON {site.database}.* FROM {site.user}")
    site.schedule("probe_ok", delay=-5)
    site.schedule("probe_odd", delay=-5)
    done = run_cron(site)
    assert done.returncode == 0
    assert not re.search(rb"cronloupe_runs|companion|database error", done.stdout + done.stderr)
    assert len(site.fired()) == 2
    assert site.option("_transient_doing_cron") is None
    if fault == "missing":
        assert len(recorded(site)) == 2


def test_the_table_is_bounded_by_age_and_by_rows(site):
    def add(hook, age, number):
        rows = ", ".join([f"('{hook}', UNIX_TIMESTAMP() - {age * 86400})"] * number)
        site.sql(f"INSERT INTO wp_cronloupe_runs (hook, started) VALUES {rows}")

    add("old", 31, 5)
    add("recent", 29, 20)
    run_cron(site)
    assert [run["hook"] for run in recorded(site)] == ["recent"] * 20
    site.configure(CRONLOUPE_KEEP_ROWS=10)
    run_cron(site)
    assert site.sql("SELECT COUNT(*) FROM wp_cronloupe_runs")[0][0] == 10


def test_a_page_view_makes_no_query_and_loads_one_file(wordpress):
    view = """wp_get_schedules(); wp_unschedule_event(5, 'nothing');
        return [$wpdb->num_queries, count(get_included_files())];"""
    (wordpress.path / "view.php").write_text(
        f"<?php require 'wp-load.php'; echo json_encode((function () use ($wpdb) {{ {view} }})());"
    )
    wordpress.serve()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def counts():
        with opener.open(f"{wordpress.url}/view.php") as reply:
            return json.load(reply)

    counts()
    queries, files = counts()
    install_companion(wordpress)
    assert counts() == [queries, files + 1]
