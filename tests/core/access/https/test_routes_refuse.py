"""The routes let nobody else in, and check every rule themselves, whatever the app sends."""

import base64
import json
from dataclasses import replace

import httpx
import pytest

from cronloupe_core.access.https.calls import Call
from cronloupe_core.access.https.endpoint import PROTOCOL
from cronloupe_core.access.interfaces import Known
from cronloupe_core.access.tables.reads import (
    Comparison,
    Computed,
    Read,
    among,
    count,
    equals,
    lookup,
)
from cronloupe_core.access.transport.tls import verifying_context
from cronloupe_core.base.errors import AccessDenied, CronloupeError, NotThisWay, Refused
from cronloupe_core.base.profile import FixedSecrets, Secret
from cronloupe_core.model.companion.status import CompanionMissing
from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent, DeleteEvents
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.model.options import OptionRow, RowChange
from cronloupe_core.model.tables import TableChange
from cronloupe_core.operations.queue.changes import DeleteActions
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.core.doing import release, undo
from tests.core.model.cron.rows import FUTURE
from tests.core.operations.queue.tables import HOURLY, Queue
from tests.lab.https import new_password, over_https, wp_option

PHP_HOOK = "crontrol_cron_job"
OBJECT = b'O:8:"stdClass":1:{s:1:"a";i:1;}'


def post(wordpress, route, login, folder="", data="e30="):
    url = f"{wordpress.url}{folder}/?rest_route=/cronloupe/v1/{route}&mark=cronloupe-{'0' * 24}:"
    with httpx.Client(
        verify=verifying_context(wordpress.login.tls.ca_file), trust_env=False
    ) as web:
        return web.post(url, json={"protocol": PROTOCOL, "data": data}, auth=login)


def swap(site, new):
    store = site.access.options
    return store.swap_cron(store.read_cron(), new, [new])


def row_with(hook, args):
    entry = b'a:1:{s:1:"k";a:2:{s:8:"schedule";b:0;s:4:"args";%b}}' % args
    return b'a:2:{i:%d;a:1:{%b%b}s:7:"version";i:2;}' % (FUTURE, encode(hook), entry)


def test_each_route_refuses_a_visitor_an_editor_and_another_sites_administrator(
    make_wordpress, fleet
):
    # As some plugins do in a cron run.
    wordpress = make_wordpress(
        multisite=True,
        mu_plugin="add_action('init', fn () => wp_doing_cron() && wp_set_current_user(1));",
    )
    over_https(wordpress)
    editor = "ed", new_password(wordpress, "ed", "editor")
    neighbour = "two", new_password(wordpress, "two", "administrator", blog=2)
    routes = wordpress.php("return array_keys(rest_get_server()->get_routes('cronloupe/v1'));")
    assert routes == ["/cronloupe/v1", "/cronloupe/v1/commands", "/cronloupe/v1/run"]
    for route in ("commands", "run"):
        logins = (None, ("admin", "admin"), editor, neighbour)
        assert [post(wordpress, route, login).status_code for login in logins] == [
            401,
            401,
            403,
            403,
        ]
        assert post(wordpress, route, neighbour, "/two").json()["code"] == "cronloupe_network_only"

    profile = replace(wordpress.login, url=f"{wordpress.url}/two", wordpress_user="two")
    with (
        Site(profile, FixedSecrets({Secret.WORDPRESS: neighbour[1]})) as refused,
        pytest.raises(AccessDenied, match=r"network's administrator.*CRONLOUPE_ALLOW_SITE_ADMINS"),
    ):
        refused.apply(AddEvent("wp_uninitialize_site", FUTURE, None, encode([1])))
    assert not wordpress.events("wp_uninitialize_site", blog=2)
    wordpress.configure(CRONLOUPE_ALLOW_SITE_ADMINS="false")  # Text, which PHP takes for true.
    assert post(wordpress, "commands", neighbour, "/two").status_code == 403

    wordpress.configure(CRONLOUPE_ALLOW_SITE_ADMINS=True)
    assert post(wordpress, "commands", neighbour).status_code == 403
    assert post(wordpress, "run", neighbour, "/two").status_code == 200
    own = fleet.open(profile, FixedSecrets({Secret.WORDPRESS: neighbour[1]}))
    assert [member.blog.id for member in fleet.members(own)] == [2]
    assert (
        own.access.database.ask(profile.url, [["read_cron", 1, [None], []]])[0]["reason"]
        == "forbidden"
    )
    shared = OptionRow("sitemeta", "_site_transient_x_process_lock", b"1")
    with pytest.raises(NotThisWay):
        own.access.options.apply(RowChange(None, shared))

    wordpress.schedule(PHP_HOOK, [{"code": "1;", "hash": "h"}], blog=2)
    [event] = (each for each in own.snapshot().events if each.hook == PHP_HOOK)
    with pytest.raises(NotThisWay, match="edit files"):
        own.apply(DeleteEvents([event]))


def test_a_companion_that_only_records_has_no_routes(wordpress, open_site, cli, tmp_path):
    over_https(wordpress, routes=False)
    with pytest.raises(CompanionMissing, match="--routes"):
        open_site(wordpress).connect()
    assert "Reinstalled" in cli("companion install --routes", f"--path={wordpress.path}").ok
    assert "up to date" in cli("companion install", f"--path={wordpress.path}").ok
    assert open_site(wordpress).snapshot().companion
    for has_routes in (False, True):
        assert cli("companion zip", tmp_path / "a.zip", *["--routes"] * has_routes).ok
        assert (b"routes.php" in (tmp_path / "a.zip").read_bytes()) == has_routes


def test_a_visitor_cannot_keep_plugins_from_scheduling(wordpress, server):
    wordpress.add_mu_plugin(
        "PHP_SAPI === 'cli' || add_action('init', fn () => wp_schedule_single_event(2e9, 'once'));"
    )
    assert post(wordpress, "commands&still=1", None).status_code == 401
    assert len(wordpress.events("once")) == 1


def test_no_new_object_gets_into_the_row_however_it_is_spelt(wordpress, site):
    before = wordpress.option("cron")
    for args in (
        b"a:1:{i:0;%b}" % OBJECT,
        b"a:2:{i:0;%bi:0;i:1;}" % OBJECT,  # Made, and then replaced.
        b'a:1:{i:0;O:+8:"stdClass":0:{}}',
        b'a:1:{i:0;C:11:"ArrayObject":0:{}}',
        b'a:1:{i:0;E:3:"A:B";}',
        b'a:1:{i:0;S:1:"\\41";}',
        b"a:2:{i:0;%b" % OBJECT,  # Made, and then discarded.
    ):
        with pytest.raises(NotThisWay):
            swap(site, row_with("probe_ok", args))
    with pytest.raises(NotThisWay):  # The whole row as text.
        swap(site, encode(row_with("probe_ok", b"a:1:{i:0;%b}" % OBJECT)))
    assert wordpress.option("cron") == before
    assert swap(site, row_with("probe_ok", encode([OBJECT])))  # As text.


def test_an_object_that_the_site_holds_can_be_moved_and_brought_back_but_not_altered(
    wordpress, site
):
    def holding(text):
        return b'a:2:{i:0;%bi:1;O:8:"stdClass":1:{s:1:"a";R:7;}}' % encode(text)

    wordpress.set_option("cron", row_with("probe_ok", holding("theirs")))
    with pytest.raises(NotThisWay):  # The object's own bytes are the same.
        swap(site, row_with("probe_ok", holding("mine")))

    wordpress.set_option("cron", None)
    wordpress.php("wp_schedule_single_event(time() + 99, 'probe_ok', [(object) ['a' => 1]]);")
    [event] = (each for each in site.snapshot().events if each.hook == "probe_ok")
    [moved] = site.apply(ChangeEvent(event, time=FUTURE)).change.added
    site.apply(DeleteEvents([moved]))
    undo(site)
    assert [(e.timestamp, e.serialized) for e in wordpress.events("probe_ok")] == [
        (FUTURE, event.args)
    ]


@pytest.mark.parametrize("columns", ["utf8", "latin1"])
def test_text_that_the_column_would_shorten_is_refused(make_wordpress, open_site, columns):
    wordpress = make_wordpress(column_charset=columns)
    over_https(wordpress)
    site, before = open_site(wordpress), wordpress.option("cron")
    with pytest.raises(Refused, match="cannot store “😀”"):
        site.apply(AddEvent("probe_ok", FUTURE, None, encode(["😀"])))
    assert wordpress.option("cron") == before
    site.apply(AddEvent("probe_ok", FUTURE, None, encode(["é"])))
    assert wordpress.events("probe_ok")[0].args == ["é"]


@pytest.mark.parametrize(
    ("charset", "fits", "too_long"),
    [("utf8mb4", "x" * 60_000, "x" * 66_000), ("latin1", "é" * 10_000, "é" * 20_000)],
    ids=["ascii", "doubled by the connection"],
)
def test_a_row_that_the_column_would_cut_short_is_refused(
    make_wordpress, open_site, charset, fits, too_long
):
    wordpress = make_wordpress(charset=charset, column_charset="utf8mb4")
    wordpress.sql("ALTER TABLE wp_options MODIFY option_value text NOT NULL")
    over_https(wordpress)
    site, before = open_site(wordpress), wordpress.option("cron")
    with pytest.raises(Refused, match=r"wp_options\.option_value holds"):
        site.apply(AddEvent("probe_ok", FUTURE, None, encode([too_long])))
    assert wordpress.option("cron") == before
    site.apply(AddEvent("probe_ok", FUTURE, None, encode([fits])))
    assert wordpress.events("probe_ok")[0].args == [fits]


def test_php_events_are_never_written_and_only_moved_by_those_who_may_edit_files(wordpress, site):
    wordpress.schedule(PHP_HOOK, [{"code": "1;", "hash": "h"}])
    [event] = (each for each in site.snapshot().events if each.hook == PHP_HOOK)
    other = encode([{"code": "2;", "hash": "h"}])
    for edit in (
        AddEvent(PHP_HOOK, FUTURE, None, other),
        AddEvent(PHP_HOOK, FUTURE, None, event.args),
        ChangeEvent(event, args=other),
    ):
        with pytest.raises(NotThisWay, match="PHP event"):
            site.apply(edit)
    for text in ("phpinfo();", "http://a/\nphpinfo();", "http://a/?><?php 1;", "admin|x|1|y"):
        with pytest.raises(NotThisWay):
            site.access.calls.read(Call("sign", ([text],)))
    url = "https://example.org/a?b=1"
    assert site.access.calls.read(Call("sign", ([url],))) == [
        wordpress.php("return wp_hash($input);", url)
    ]

    [moved] = site.apply(ChangeEvent(event, time=FUTURE)).change.added
    wordpress.configure(DISALLOW_FILE_MODS=True)
    for edit in (ChangeEvent(moved, time=FUTURE + 9), DeleteEvents([moved])):
        with pytest.raises(NotThisWay, match="edit files"):
            site.apply(edit)
    site.apply(AddEvent("probe_ok", FUTURE, None, encode([])))
    assert [each.timestamp for each in wordpress.events(PHP_HOOK)] == [FUTURE]


def test_only_crons_options_and_locks_are_read_or_written(wordpress, site):
    store = site.access.options
    wordpress.set_option("shop_secret", "hidden")
    wordpress.set_option("smart_lock_api_key", "hidden")
    for name, value in (
        ("users_can_register", b"1"),
        ("cron", encode({"version": 2})),
        ("login_lockdown_settings", b"1"),
        ("import_lock_timeout", b"1"),
        ("new_setting" + " " * 200 + "lock", b"1"),
        ("import_lock", OBJECT),
        ("import_lock", b'O:8:"stdClass":2:{s:5:"token";%bs:5:"token";i:1;}' % OBJECT),
        ("import_lock", b'O:8:"WP_Theme":1:{s:5:"token";i:1;}'),
        ("shop_blocks", encode({"token": "", "acquired_at": 1, "expires_at": 1, "html": "x"})),
        ("crontrol_schedules", b"a:1:{i:0;%b}" % OBJECT),
    ):
        before = wordpress.option(name)
        old = None if before is None else OptionRow("options", name, before)
        with pytest.raises(NotThisWay):
            store.apply(RowChange(old, OptionRow("options", name, value)))
        assert wordpress.option(name) == before
    for name in ("shop_secret", "smart_lock_api_key"):
        with pytest.raises(NotThisWay):
            store.read(name)
    assert b"hidden" not in {
        row.value for row in site.access.fetch(("*",), site.reader.options.known).rows
    }
    assert store.apply(RowChange(None, OptionRow("options", "import_lock", b"1")))


@pytest.mark.parametrize("cache", [None, "redis"])
def test_a_setting_that_is_named_like_a_lock_stays_on_the_site(make_wordpress, open_site, cache):
    wordpress = make_wordpress(object_cache=cache)
    over_https(wordpress)
    settings = {
        "site_lock_pin": "482193",
        "front_door_lock": "482193",
        "shop.lock": "open 482193",
        "mail_process_lock": {"password": "482193"},
        "x_cron_lock_y": {"token": "482193", "acquired_at": 1, "expires_at": 2, "user": "jo"},
        "clockify_account": {"token": "482193", "acquired_at": 1, "expires_at": 2},
    }
    locks = {"import_lock": "1", "feed_lock": "2000000000", "sync_lock": "a1:2000000000.25"}
    wordpress.php(
        "foreach ($input as $name => $value) {"
        " update_option($name, $value); set_transient($name, $value, 600); }",
        settings | locks,
    )
    site = open_site(wordpress)
    found = site.snapshot().locks
    rows = [row for lock in found for row in lock.rows]
    rows += site.access.fetch(("*",), Known(None, None)).rows
    assert [row.name for row in rows if b"482193" in row.value] == []
    assert locks.items() <= {(row.name, row.value.decode()) for row in rows}
    for name in settings:
        with pytest.raises(NotThisWay):
            site.access.options.read(name)
    doors = [lock for lock in found if lock.name == "front_door_lock"]
    assert [lock.state for lock in doors] == [LockState.UNKNOWN] * 2
    for lock in doors:
        assert isinstance(release(site, [lock], force=True).items[0].error, NotThisWay)
    kept = wordpress.php("return [get_option($input), get_transient($input)];", "front_door_lock")
    assert kept == ["482193"] * 2


def test_only_the_tables_of_jobs_can_be_named_and_no_action_can_be_made_up(wordpress, site):
    queue, actions = Queue(wordpress), "wp_actionscheduler_actions"
    number = queue.add("shop_renew", schedule=HOURLY)
    users, tables = Read("wp_users", ["user_pass"]), site.access.tables
    for read in (
        users,
        Read(users, [count()]),
        Read("wp_posts", ["post_content"]),
        Read("wp_posts", [count(equals("post_content", ""))]),
        Read(actions, ["(SELECT user_pass FROM wp_users)"]),
        Read(actions, [Computed("load_file", "hook", ())]),
        Read(actions, [lookup("action_id", "wp_users", "ID", "user_pass")]),
        Read(actions, [lookup("action_id", "wp_posts", "ID", "post_content")]),
        Read(actions, ["hook"], [among("hook", users)]),
        Read(actions, ["hook"], [[Comparison("hook", "= 1 OR", 1)]]),
    ):
        with pytest.raises(CronloupeError):
            tables.read(read)
    with pytest.raises(CronloupeError):
        site.access.calls.read(Call("system", ("id",)))
    assert tables.read(Read(actions, ["hook"], [equals("hook", "' OR ''='")])) == []
    # No post is scheduled, and the others stay hidden by every kind of read.
    assert tables.read(Read(Read("wp_posts", ["ID"]), ["ID"])) == []
    assert tables.read(Read(actions, [lookup("action_id", "wp_posts", "ID", "ID")])) == [[None]]
    # A purge spares an open action, its logs, and every other table.
    assert [tables.purge(Read(name, ())) for name in (actions, "wp_actionscheduler_logs")] == [0, 0]
    with pytest.raises(NotThisWay):
        tables.purge(Read("wp_posts", ()))

    [row] = site.access.queue().schema.in_full([number]).values()
    for before, after in (
        (None, {**row, "action_id": "99", "hook": PHP_HOOK}),
        (row, {**row, "schedule": OBJECT.decode()}),
        (row, {**row, "hook": PHP_HOOK}),
    ):
        with pytest.raises(NotThisWay):
            site.access.tables.apply([TableChange(actions, "action_id", before, after)])
    site.apply(DeleteActions([number]))
    undo(site)
    assert list(site.access.queue().schema.in_full([number]).values()) == [row]


def test_a_body_has_a_size_limit(wordpress):
    over_https(wordpress, rules="client_max_body_size 20m;")
    wordpress.add_mu_plugin("ini_set('memory_limit', '256M');")
    login = "admin", wordpress.secrets(Secret.WORDPRESS)
    data = base64.b64encode(json.dumps({"commands": [], "x": "x" * 6_100_000}).encode()).decode()
    assert post(wordpress, "commands", login, data=data).json()["code"] == "cronloupe_too_large"


def test_a_revoked_password_opens_nothing(wordpress, server, cli, monkeypatch):
    monkeypatch.setenv("CRONLOUPE_WP_PASSWORD", wordpress.secrets(Secret.WORDPRESS))
    assert cli("site add client", wp_option(wordpress)).ok
    monkeypatch.delenv("CRONLOUPE_WP_PASSWORD")
    assert "Every step passed" in cli("site test client").ok
    assert "Revoked" in cli("site remove client --revoke").ok
    with (
        Site(wordpress.login, wordpress.secrets) as site,
        pytest.raises(AccessDenied, match="revoked"),
    ):
        site.connect()
