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
from tests.lab.companion import cron_command, install_companion, job, recorded, run_cron, summaries
from tests.lab.php import PhpError
from tests.lab.process import wait_until
from tests.lab.runners import LOCKLESS, request_cron


def finished(site):
    return wait_until(lambda: [row for row in recorded(site) if row["result"]])


def visit(site, **constants):
    site.configure(DISABLE_WP_CRON=None, WP_ACCESSIBLE_HOSTS="127.0.0.1", **constants)
    site.serve()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    # WordPress 7 starts cron after the page, which a visitor who hangs up cuts short.
    with opener.open(f"{site.url}/wp-login.php", timeout=60) as reply:
        reply.read()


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
    starts = [
        (row["started_by"], row["result"], row["details"]["jobs"], row["details"]["reached"])
        for row in recorded(site, "start")
    ]
    assert starts == [("system-cron", "ok", 0, True), ("wp-cli", "ok", 0, True)]
    assert [(day["hook"], day["runs"]) for day in summaries(site, "start")] == [
        ("system-cron", 1),
        ("wp-cli", 1),
    ]


SMALL_LIMIT = "ini_set('memory_limit', (string) (memory_get_usage(true) + (4 << 20)));"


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
    assert [run["result"] for run in recorded(site)] == ["fatal", "exception"]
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


@pytest.mark.parametrize(
    ("body", "result", "message"),
    [
        ("missing();", "exception", "Call to undefined function missing()"),
        (f"{SMALL_LIMIT} str_repeat('x', 1 << 30);", "memory", "Allowed memory size"),
    ],
)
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
    run_cron(site)
    assert recorded(site)[0]["result"] == "killed"
    assert [row["result"] for row in recorded(site, "start")] == ["ok", "ok"]
    assert [(day["runs"], day["failures"]) for day in summaries(site)] == [(1, 1)]


def test_a_job_that_was_taken_for_killed_puts_that_right(site):
    job(site, "$wpdb->close(); $wpdb->db_connect(); do_action('probe_wait');")
    with subprocess.Popen(cron_command(site)):
        try:
            wait_until(site.fired)
            run_cron(site)
            [run] = recorded(site)
            assert run["result"] is None
            site.sql("KILL %s", site.sql("SELECT IS_USED_LOCK(%s)", [run["process_lock"]])[0])
            wait_until(lambda: run_cron(site) and recorded(site)[0]["result"] == "killed")
        finally:
            site.open_gate()
    assert recorded(site)[0]["result"] == "ok"
    assert [(day["runs"], day["failures"]) for day in summaries(site)] == [(1, 0)]


def test_what_keeps_a_start_from_the_jobs(site):
    # A second plugin at the same priority, so that only evidence can tell which one it was.
    site.add_mu_plugin("<?php /* Plugin Name: Other */ add_action('init', fn () => 1);", "other")
    site.schedule("probe_ok", delay=-5)
    on_init = "add_action('init', function () {{ {} }});".format
    cases = [
        (on_init("missing();"), "exception", "init", "missing()"),
        (on_init("untrailingslashit([]);"), "exception", "init", "rtrim()"),
        ("missing();", "exception", "", "missing()"),
        ("exit;", "exit", "", ""),
        (on_init("wp_redirect('/login?to=x'); exit;"), "redirect", "init", "/login"),
        (on_init("wp_die('Members only');"), "died", "init", "Members only"),
        ("add_action('wp_loaded', function () { exit; });", "exit", "wp_loaded", ""),
    ]
    for code, result, during, message in cases:
        site.add_mu_plugin(f"<?php /* Plugin Name: Members */ {code}", "members")
        run_cron(site)
        start = recorded(site, "start")[-1]
        details, error = start["details"], start["details"]["error"]
        assert (start["result"], details["reached"], details["during"]) == (result, False, during)
        assert (error["plugin"], message in error["message"]) == ("Members", True), code
        assert "to=x" not in error["message"]
    site.add_mu_plugin(f"<?php /* Plugin Name: Members */ {on_init('exit;')}", "members")
    run_cron(site)
    run_cron(site)
    first, second = (row["details"] for row in recorded(site, "start")[-2:])
    assert (first["error"]["plugin"], first["suspects"]) == ("", ["Members", "Other"])
    assert second["error"]["plugin"] == "Members"
    assert site.fired() == []
    assert [(day["runs"], day["failures"]) for day in summaries(site, "start")] == [(9, 9)]


def test_what_a_job_takes(site):
    site.serve()
    site.configure(WP_ACCESSIBLE_HOSTS="127.0.0.1", SAVEQUERIES=True)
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
    assert run["requests"] == run["details"]["requests"][0]["count"] == 2
    assert 0.16 <= run["request_seconds"] < run["seconds"] - 0.1
    assert run["warnings"] == 5
    assert [each["message"] for each in run["details"]["warnings"]] == ["Low stock"]
    assert (light["queries"], light["requests"], light["warnings"]) == (0, 0, 0)
    assert run["peak_memory"] > 30 << 20
    assert (light["peak_memory"] or 0) < run["peak_memory"] - (25 << 20)
    day = summaries(site)[1]
    assert (day["hook"], day["plugin"], day["runs"], day["failures"]) == ("shop_job", "Shop", 1, 0)
    assert [day[name] for name in ("longest", "queries", "requests", "peak_memory")] == [
        run[name] for name in ("seconds", "queries", "requests", "peak_memory")
    ]
    assert run["started"] + run["seconds"] <= day["last_success"] <= time.time()


def test_a_run_notes_its_interval_its_limits_and_whether_anything_listens(site):
    site.serve(fpm=True, pool="php_value[memory_limit] = 700M\nphp_value[max_execution_time] = 90")
    site.schedule("probe_ok", delay=-7200, schedule="hourly")
    site.schedule("nobody_listens", delay=-5)
    request_cron(site)
    limits = {"sapi": "fpm-fcgi", "memory_limit": 700 << 20, "time_limit": 90}
    assert [run["details"] for run in recorded(site)] == [
        {**limits, "interval": 3600},
        {**limits, "no_callback": True},
    ]
    assert [(day["late"], day["worst_delay"] >= 7200) for day in summaries(site)] == [
        (0, False),
        (1, True),
    ]


def test_a_paused_job_or_one_without_a_callback_has_no_success(site):
    pause = "add_action('shop_job', fn () => remove_all_actions('shop_job'), -99999);"
    job(site, "echo 'Ran';", more=pause)
    site.schedule("nobody_listens", delay=-2)
    assert run_cron(site).stdout == b""
    assert [(run["result"], "paused" in run["details"]) for run in recorded(site)] == [
        ("ok", True),
        ("ok", False),
    ]
    assert [(day["failures"], day["last_success"]) for day in summaries(site)] == [(0, 0)] * 2


def test_how_each_outside_request_ended(site):
    site.serve()
    site.configure(WP_ACCESSIBLE_HOSTS="127.0.0.1")
    (site.path / "api.php").write_text("<?php http_response_code((int) $_GET['status']);")
    api, closed = f"{site.url}/api.php?token=hidden1&status", site.reserve_port()
    refused = f"wp_remote_post('{api}=401');"
    unheeded = f"""wp_remote_get('http://blocked.invalid/');
        wp_remote_get('{api}=500', ['blocking' => false]);
        add_filter('block_local_requests', '__return_true');
        wp_safe_remote_get('http://localhost:{closed}/');
        add_filter('pre_http_request', fn () => new WP_Error('privacy'));
        wp_remote_get('http://filtered.invalid/');"""
    bodies = {
        "refused": f"{refused} {refused} wp_remote_get('http://127.0.0.1:{closed}/');",
        "partly": f"{refused} wp_remote_get('{api}=204');",
        "unheeded": unheeded,
    }
    for number, (hook, body) in enumerate(bodies.items()):
        job(site, body, hook, delay=number * 10 - 90)
    run_cron(site)
    runs = recorded(site)
    groups = [
        [tuple(value for name, value in each.items() if name != "seconds") for each in found]
        for found in (run["details"]["requests"] for run in runs)
    ]
    unauthorised, unreachable = sorted(groups[0], key=lambda group: -group[2])
    assert unauthorised == ("127.0.0.1", "POST", 2, 401)
    assert unreachable[:3] == ("127.0.0.1", "GET", 1)
    assert "refused" in unreachable[3] or "connect" in unreachable[3]
    assert groups[1] == [("127.0.0.1", "POST", 1, 401), ("127.0.0.1", "GET", 1, 204)]
    outcomes = {each["host"]: [*each][-1] for each in runs[2]["details"]["requests"]}
    assert outcomes == {
        "blocked.invalid": "blocked",
        "localhost": "blocked",
        "filtered.invalid": "blocked",
        "127.0.0.1": "sent",
    }
    assert [run["details"].get("all_requests_failed") for run in runs] == [True, None, None]
    days = {
        day["hook"]: (day["request_failures"], day["last_success"] > 0) for day in summaries(site)
    }
    assert days == {"refused": (1, False), "partly": (0, True), "unheeded": (0, True)}
    assert "hidden1" not in str(runs)


def test_a_running_job_shows_the_host_that_it_waits_for(site):
    site.serve()
    site.configure(WP_ACCESSIBLE_HOSTS="127.0.0.1")
    (site.path / "hang.php").write_text("<?php while (!file_exists('answer')) usleep(9000);")
    job(site, f"wp_remote_get('{site.url}/hang.php', ['timeout' => 60]); do_action('probe_wait');")
    with subprocess.Popen(cron_command(site)):
        try:
            [run] = wait_until(lambda: [r for r in recorded(site) if "waiting" in r["details"]])
            assert run["details"]["waiting"]["host"] == "127.0.0.1"
            assert run["details"]["connection"] in {row[0] for row in site.sql("SHOW PROCESSLIST")}
            (site.path / "answer").touch()
            wait_until(site.fired)
            assert "waiting" not in recorded(site)[0]["details"]
        finally:
            (site.path / "answer").touch()
            site.open_gate()


def test_a_stack_trace_names_calls_and_their_plugin_but_no_argument(site):
    charge = "function charge($card) { untrailingslashit([$card]); }"
    job(site, "charge('4242-4242');", more=charge)
    run_cron(site)
    error = recorded(site)[0]["details"]["error"]
    assert (error["file"].endswith("wp-includes/formatting.php"), error["plugin"]) == (True, "Shop")
    calls = [frame["call"] for frame in error["trace"]]
    assert calls[calls.index("untrailingslashit") :][:2] == ["untrailingslashit", "charge"]
    assert error["trace"][-1]["file"].endswith("wp-cron.php")
    assert not re.search("4242|(?i:cronloupe)", str(error))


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


def test_the_sites_secret_constants_are_masked_in_the_record_and_in_run_now(site):
    names = ["SMTP_PASS", "FTP_PASS", "MAIL_PWD", "MAILGUN_APIKEY", "my_secret", "SENTRY_DSN"]
    secret = {name: f"v{number}l/ue" for number, name in enumerate(names)}
    plain = {"CACHE_BYPASS": "always", "SMTP_HOST": "mail.test", "PASSENGERS": "seven"}
    site.configure(**secret, **plain)
    site.add_mu_plugin("const S3_SETTINGS = ['secret-access-key' => 'in-an-array'];")
    quoted = " . ' ' . ".join([*secret, "urlencode(FTP_PASS)", "current(S3_SETTINGS)", *plain])
    job(site, f"throw new Exception({quoted});")
    with Site(site.profile(path=str(site.path)), site.secrets) as app:
        shown = str(run_now(app, [e for e in app.snapshot().events if e.hook == "shop_job"]))
    message = f"Uncaught Exception: {'**** ' * 8}always mail.test seven"
    assert recorded(site)[0]["details"]["error"]["message"] == message
    assert message in shown
    assert "l/ue" not in shown


def test_a_secret_constant_in_the_error_log_is_masked_but_a_path_is_not(wordpress):
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, SMTP_PASS="hunter22", FTP_PASS="content")
    job(wordpress, "throw new Exception('Refused ' . SMTP_PASS);")
    run_cron(wordpress)
    with Site(wordpress.profile(path=str(wordpress.path)), wordpress.secrets) as app:
        said = str(app.check(app.snapshot()).findings)
    assert "Refused **** in wp-content/mu-plugins/shop_job.php" in said
    assert "hunter22" not in said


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
