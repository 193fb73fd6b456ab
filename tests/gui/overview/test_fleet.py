"""Many sites in one window."""

import time

import pytest

from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import save_secrets
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.shell.site_words import network_state, site_state
from tests.gui.site_forms import menu
from tests.lab.copies import copy_options, grow_network
from tests.lab.proxy import Proxy, SilentServer


def load(app, pairs):
    ProfileStore().save_all(profile for _, profile in pairs)
    for wordpress, profile in pairs:
        save_secrets(profile, wordpress.secret_values)
    app.workspace.load_saved()
    app.wait(lambda: app.workspace.sessions)


def line(app, name):
    at = app.column("Site").index(name)
    return {column.title: app.column(column.title)[at] for column in app.view.table.spec.columns}


def test_180_sites_are_usable_while_20_hang(app, wordpress, closing, monkeypatch):
    monkeypatch.setattr("cronloupe_core.access.transport.mysql.login.LOGIN_SECONDS", 200)
    silent = closing(SilentServer())
    wordpress.schedule("probe_ok")
    copy_options(wordpress, [f"s{n}_" for n in range(180)])
    hung = [wordpress.profile(name=f"A{n}", id=f"a{n}", port=silent.port) for n in range(20)]
    alive = [wordpress.profile(name=f"B{n}", id=f"b{n}", prefix=f"s{n}_") for n in range(180)]
    load(app, [(wordpress, profile) for profile in hung + alive])
    app.window.open_view("All sites")
    app.wait(lambda: len(list(filter(None, app.column("Events")))) == 180)
    assert app.column("State").count("Connecting…") == 20

    app.view.table.grid.selectAll()
    app.act("Show Events")
    app.view.table.search_box.setText("probe_ok")
    app.wait(lambda: app.column("Hook") == ["probe_ok"] * 180)
    assert not any(session.tried_at for session in app.workspace.sessions[:20])

    silent.close()
    app.window.open_view("All sites")
    app.wait(lambda: app.column("State")[:20] == ["Cannot reach the site"] * 20)


def test_figures_of_a_site_that_stopped_answering_are_marked(app, wordpress):
    wordpress.schedule("probe_odd", delay=-7200)
    wordpress.set_option("core_updater.lock", "1700000000")
    events = str(len(wordpress.events()))
    proxy = Proxy(wordpress.mariadb.port)
    try:
        app.connect(wordpress, port=proxy.port)
        app.window.open_view("All sites")
        app.settle()
        fresh = line(app, "Lab")
    finally:
        proxy.close()
    assert (fresh["Events"], fresh["Stale locks"]) == (events, "1")
    assert fresh["Most overdue"].startswith("2 h")
    assert fresh["Most overdue"].endswith("probe_odd")
    app.refresh()
    stale = line(app, "Lab")
    assert (stale["State"], stale["Events"]) == ("Cannot reach the site", f"({events})")
    assert stale["Read"] == "Stale"


@pytest.fixture
def three(app, make_wordpress):
    """Two saved sites, of which one is a network of two."""
    single, network = make_wordpress(), make_wordpress(multisite=True)
    places = [(single, 1), (network, 1), (network, 2)]
    for wordpress, blog in places:
        wordpress.schedule("probe_ok", [blog], blog=blog)
        wordpress.php("add_option('core_updater.lock', 1700000000);", blog=blog)
    fields = {"object_cache": NO_CACHE, "is_wordpress_user": True}
    load(app, [(w, w.profile(name=n, **fields)) for w, n in ((single, "One"), (network, "Net"))])
    app.wait(lambda: len(app.workspace.sessions) == 3)
    app.select(*(session.profile.id for session in app.workspace.sessions))
    return places


def test_search_run_and_delete_everywhere(app, three):
    for wordpress in {wordpress for wordpress, _ in three}:
        wordpress.serve()
    app.view.table.search_box.setText("probe_ok")
    app.settle()
    assert len(set(app.column("Site"))) == len(app.column("Site")) == 3
    app.select_rows("Hook", "probe_ok")
    app.act("Run Now")
    app.answer("Run")
    results = app.dialog(RunResults)
    assert len(results.rows) == 3
    app.press(results, "Close")
    app.settle()
    for wordpress, blog in three:
        assert [run.args for run in wordpress.fired("probe_ok") if run.blog == blog] == [[blog]]

    app.act("Delete…")
    assert len([text for text in app.dialog().lines if "Delete probe_ok" in text]) == 3
    app.answer("Delete")
    app.settle()
    app.press(app.window.context.toast, "Details")
    assert (app.dialog().title, len(app.dialog().lines)) == (
        "Deleted 3 events of probe_ok on 3 sites",
        3,
    )
    assert [wordpress.events("probe_ok", blog=blog) for wordpress, blog in three] == [[]] * 3


def test_release_everywhere_with_a_result_for_each(app, three):
    app.window.open_view("Locks")
    app.settle()
    app.act("Release All Stale…")
    question = app.dialog()
    retaken = str(int(time.time()))
    three[0][0].set_option("core_updater.lock", retaken)
    app.press(question, "Release")
    app.settle()
    assert app.dialog().title == "Released 2 locks on 2 of 3 sites"
    left = [wordpress.option("core_updater.lock", blog) for wordpress, blog in three]
    assert left == [retaken.encode(), None, None]


def test_a_network_opens_into_its_sites_over_one_connection(app, make_wordpress, closing):
    network = make_wordpress(multisite=True)
    grow_network(network, 60)
    network.sql("UPDATE wp_blogs SET spam = 1 WHERE blog_id = 3")
    proxy = closing(Proxy(network.mariadb.port))
    app.workspace.member_checks.start_due = lambda *_: None
    root = app.connect(network, port=proxy.port)
    assert app.window.sidebar.tree.topLevelItem(1).child(0).childCount() == 59
    menu(app, "Select the Whole Network")
    app.settle()
    assert len(set(app.column("Site"))) == 60
    traffic = proxy.take()
    assert traffic.connections == 1
    assert traffic.round_trips < 40

    network.sql("DELETE FROM wp_blogs WHERE blog_id = 60")
    app.window.refresh()
    app.settle()
    assert (len(root.members), len(app.workspace.selected)) == (58, 59)
    app.window.open_view("All sites")
    app.settle()
    assert line(app, "Lab /wp_3_")["State"] == "Spam"


def test_every_site_of_a_network_is_checked_unselected(app, make_wordpress):
    network = make_wordpress(multisite=True)
    for delay in (100, 200):
        network.schedule("probe_ok", delay=delay, schedule="hourly", blog=2)
    root = app.connect(network, path=str(network.path))
    (member,) = app.wait(lambda: root.members)
    assert member.report or site_state(member).word == "Not checked yet"
    app.wait(lambda: member.report and root.report)
    assert [finding.id for finding in member.report.findings] == ["duplicate-events"]
    assert (site_state(root).word, network_state(root).word) == ("Healthy", "1 site in trouble")

    app.window.refresh()
    app.workspace.networks.refresh(root, set())
    app.settle()
    assert site_state(member).word == "1 problem"
    network.schedule("probe_ok", [1], delay=-900, blog=2)
    network.schedule("probe_ok", [2], delay=-9000, blog=2)
    app.workspace.networks.refresh(root, set())
    app.wait(lambda: site_state(member).word == "2 problems")


def test_a_filter_names_the_sites_that_it_could_not_judge(app, make_wordpress):
    seen, unseen = make_wordpress(), make_wordpress()
    for wordpress in (seen, unseen):
        wordpress.schedule("nobody_listens")
    app.connect(seen, name="Seen", path=str(seen.path))
    app.connect(unseen, name="Unseen")
    app.select("Seen", "Unseen")
    table = app.view.table
    table.chips.choose("No action")
    app.wait(lambda: "nobody_listens" in app.column("Hook") and {*app.column("Site")} == {"Seen"})
    assert table.gap_notices.notes[0].text.startswith("Not judged: Unseen.")
    app.wait(lambda: table.chips.buttons[table.chips.chosen].text().endswith("+"))
    table.chips.choose("All")
    table.search_box.setText("wordpress")
    app.wait(lambda: {*app.column("Plugin")} == {"WordPress"})
    assert not table.gap_notices.notes


def test_ruling_out_a_cache_from_a_member_is_saved_with_its_network(app, make_wordpress):
    network = make_wordpress(multisite=True)
    network.schedule("probe_ok", blog=2)
    network.sql("DELETE FROM wp_sitemeta WHERE meta_key LIKE '%update_core'")
    app.select(app.connect(network).members[0].profile.id)
    app.select_rows("Hook", "probe_ok")
    app.act("Delete…")
    app.answer("Delete")
    app.answer("This Site Has No Object Cache")
    app.settle()
    assert network.events("probe_ok", blog=2) == []
    assert [profile.object_cache for profile in ProfileStore().load()] == [NO_CACHE]
