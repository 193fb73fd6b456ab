import threading
import time
from dataclasses import replace

import pytest

from cronloupe_core.access.bridge.cache import BridgeCache
from cronloupe_core.base.errors import InvalidInput, NotWordPress
from cronloupe_core.fleet.importing.installs import find_installs
from cronloupe_core.fleet.network import Network
from cronloupe_core.model.blogs import Blog, blog_at
from cronloupe_core.model.cron.arguments import args_from_json
from cronloupe_core.model.cron.edits import AddEvent
from tests.core.doing import run_now
from tests.lab.copies import copy_options, grow_network
from tests.lab.proxy import Proxy


@pytest.fixture
def multisite(make_wordpress):
    return make_wordpress(multisite=True)


def read_all(network):
    return {answer.site.blog.id: answer for answer in network.snapshots(network.members())}


@pytest.mark.parametrize("charset", ["utf8mb4", "latin1"])
def test_batched_snapshots_agree_with_wordpress_and_with_single_ones(
    make_wordpress, open_site, charset
):
    wordpress = make_wordpress(multisite=True, prefix="Net7_", charset=charset)
    wordpress.schedule("probe_two", ["café 100%"], blog=2)
    wordpress.php("update_option('import.lock', 5); set_site_transient('my_lock', 1, 900);", blog=2)
    answers = read_all(Network(open_site(wordpress)))
    for blog, prefix in ((1, "Net7_"), (2, "Net7_2_")):
        batched, single = answers[blog].value, open_site(wordpress, prefix=prefix).snapshot()
        assert sorted((e.hook, e.args) for e in batched.events) == sorted(
            (e.hook, e.serialized) for e in wordpress.events(blog=blog)
        )
        assert [lock.rows for lock in batched.locks] == [lock.rows for lock in single.locks]
        assert (batched.name, batched.url) == (single.name, single.url)
        assert batched.cache == single.cache
    assert [lock.name for lock in answers[1].value.locks] == ["my_lock"]
    assert [lock.name for lock in answers[2].value.locks] == ["import.lock", "my_lock"]


def test_round_trips_do_not_grow_with_the_network(multisite, open_site, closing):
    grow_network(multisite, 40)
    for blog in range(3, 41):
        multisite.sql(
            f"INSERT INTO wp_{blog}_options (option_name, option_value)"
            " VALUES ('_transient_doing_cron', '1700000000.5')"
        )
    proxy = closing(Proxy(multisite.mariadb.port))
    network = Network(open_site(multisite, port=proxy.port))
    first = read_all(network)
    traffic = proxy.take()
    assert (len(first), traffic.connections) == (40, 1)
    assert traffic.round_trips < 20

    multisite.schedule("probe_new", blog=2)
    second = read_all(network)
    assert proxy.take().received < traffic.received / 4
    assert [b for b in first if second[b].value.events is not first[b].value.events] == [2]


def test_a_site_without_its_table_hides_no_other(multisite, open_site):
    grow_network(multisite, 6)
    multisite.sql("DROP TABLE wp_4_options")
    answers = read_all(Network(open_site(multisite)))
    assert isinstance(answers.pop(4).error, NotWordPress)
    assert [blog for blog, answer in answers.items() if answer.value.events] == [1, 2, 3, 5, 6]


def test_a_site_in_use_is_passed_over(multisite, open_site):
    network = Network(open_site(multisite))
    members, seen = network.members(), []
    with members[0].busy:
        reader = threading.Thread(target=lambda: seen.extend(network.snapshots(members)))
        reader.start()
        reader.join()
    assert [answer.site for answer in seen] == members[1:]


def test_flags_and_a_main_site_that_is_not_the_first(fleet, multisite, open_site):
    multisite.sql("UPDATE wp_site SET path = '/two/'")
    multisite.sql("UPDATE wp_blogs SET archived = 1, deleted = 2 WHERE blog_id = 1")
    site = open_site(multisite)
    blogs = [member.blog for member in Network(site).members()]
    assert [(b.flags, b.is_main) for b in blogs] == [(("archived", "deleted"), False), ((), True)]
    assert fleet.site_at(site).snapshot().name == "Two"
    assert fleet.site_at(site, multisite.url) is site
    [found] = find_installs(site)
    assert (found.prefix, found.name) == ("wp_2_", "Two")


@pytest.mark.parametrize("has_bridge", [False, True])
def test_a_member_is_changed_and_run_as_itself(fleet, multisite, open_site, has_bridge):
    multisite.serve()
    site = open_site(multisite, url=multisite.url, path=str(multisite.path) * has_bridge)
    two = fleet.site_at(site, f"{multisite.url}/two")
    two.apply(AddEvent("probe_ok", int(time.time()) + 600, None, args_from_json("[]")))
    assert (len(multisite.events("probe_ok", blog=2)), multisite.events("probe_ok")) == (1, [])
    run_now(two, [event for event in two.snapshot().events if event.hook == "probe_ok"])
    assert [firing.blog for firing in multisite.fired("probe_ok")] == [2]


def test_a_single_site_is_no_network(fleet, wordpress, open_site):
    site = open_site(wordpress)
    assert fleet.site_at(site, "example.org") is site
    with pytest.raises(InvalidInput, match="not a multisite"):
        Network(site)


BLOGS = [
    Blog(1, 1, "example.org", "/", is_main=True),
    Blog(2, 1, "example.org", "/shop/"),
    Blog(3, 1, "news.example.org", "/"),
    Blog(4, 1, "www.news.example.org", "/"),
]


@pytest.mark.parametrize(
    ("url", "blog"),
    [
        ("example.org", 1),
        (" HTTPS://www.Example.org:443/Shop/ ", 2),
        ("example.org/shop/wp-admin/edit.php?x=1", 2),
        ("http://news.example.org", 3),
        ("www.news.example.org/", 4),
    ],
)
def test_an_address_picks_its_site(url, blog):
    assert blog_at(BLOGS, url).id == blog


def test_a_mistyped_address_never_means_the_main_site():
    with pytest.raises(InvalidInput, match=r"Did you mean example\.org/shop"):
        blog_at(BLOGS, "example.org/shpo")


def test_installs_fill_in_what_is_empty(make_wordpress, open_site):
    wordpress = make_wordpress(charset="latin1")
    wordpress.php("update_option('blogname', 'Tom & Jerry'); update_option('x', ['café']);")
    copy_options(wordpress, ["old_"])
    wordpress.sql("CREATE TABLE old_posts LIKE wp_posts")
    site = open_site(wordpress, prefix="")
    old, current = find_installs(site)
    assert (old.prefix, old.url) == ("old_", f"{wordpress.url}/old_")
    assert current.fill_in(replace(site.profile, name="")) == wordpress.profile(
        name="Tom & Jerry", is_wordpress_user=True, url=wordpress.url, charset="latin1"
    )
    assert current.fill_in(site.profile).name == "Lab"


# W3 Total Cache is switched on and off for each site.
W3TC_OFF = "function w3tc_use_ocdropin() { return false; } require ABSPATH . WPINC . '/cache.php';"


@pytest.mark.parametrize(("drop_in", "looks"), [("", 1), (W3TC_OFF, 2)])
def test_one_look_for_a_drop_in_serves_a_network(multisite, open_site, monkeypatch, drop_in, looks):
    if drop_in:
        (multisite.path / "wp-content/object-cache.php").write_text(f"<?php {drop_in}")
    asked, reach = [], BridgeCache.reach
    monkeypatch.setattr(BridgeCache, "reach", lambda cache: asked.append(cache) or reach(cache))
    for member in Network(open_site(multisite, path=str(multisite.path))).members():
        member.apply(AddEvent("probe_ok", 2_100_000_000))
        assert multisite.events("probe_ok", blog=member.blog.id)
    assert len(asked) == looks
