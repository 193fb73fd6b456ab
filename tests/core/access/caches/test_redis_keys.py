"""One Redis serves many sites, and only this site's keys may be touched."""

import random
import time

import pytest

from cronloupe_core.access.caches.cache import CacheOutOfReach
from cronloupe_core.access.caches.redis_values import from_stored, to_stored
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.event import NO_ARGS

EDIT = AddEvent("probe_ok", int(time.time()) + 7200, None, NO_ARGS)


def contents(server, pattern="*"):
    return {key: server.command("GET", key) for key in server.command("KEYS", pattern)}


@pytest.fixture
def salted(make_wordpress, redis_server):
    return lambda salt: make_wordpress(
        object_cache=redis_server, constants={"WP_REDIS_PREFIX": salt}
    )


def test_another_sites_keys_are_left_alone(salted, redis_server, connect):
    ours, theirs = salted("a"), salted("")
    theirs.php("set_transient('doing_cron', '1.5'); set_transient('their_process_lock', '1', 60);")
    before = contents(redis_server)
    with pytest.raises(CacheOutOfReach, match="open the site once"):
        connect(ours, "redis").apply(EDIT)
    assert contents(redis_server) == before

    ours.php("return 1;")
    for way in ("redis", "bridge"):
        assert connect(ours, way).snapshot().locks == ()
    connect(ours, "redis").apply(EDIT)
    assert ours.events("probe_ok")
    assert contents(redis_server, "wp:*") == before


def test_keys_left_by_an_earlier_salt_are_told_by_their_cron_row(salted, redis_server, connect):
    wordpress = salted("old")
    wordpress.php("return 1;")
    wordpress.configure(WP_REDIS_PREFIX="new")
    wordpress.php("return 1;")
    with pytest.raises(CacheOutOfReach, match="'new', 'old'"):
        connect(wordpress, "redis").apply(EDIT)
    connect(wordpress, "redis", object_cache=f"{redis_server.url}?prefix=new").snapshot()

    wordpress.schedule("moves_the_row_on")
    left_over = contents(redis_server, "old*")
    connect(wordpress, "redis").apply(EDIT)
    assert wordpress.events("probe_ok")
    assert contents(redis_server, "old*") == left_over


def test_a_prefix_that_is_given_must_still_be_this_sites(salted, redis_server, connect):
    ours, theirs = salted("a"), salted("b")
    for wordpress in (ours, theirs):
        wordpress.php("return 1;")
    with pytest.raises(CacheOutOfReach, match="known to belong to this site"):
        connect(ours, "redis", object_cache=f"{redis_server.url}?prefix=b").apply(EDIT)
    connect(ours, "redis", object_cache=f"{redis_server.url}?prefix=a").apply(EDIT)
    assert ours.events("probe_ok")


def test_values_are_spelled_as_php_spells_them(php):
    chance = random.Random(1)
    texts = [chance.randbytes(size) for size in (1, 2, 33, 255, 256, 65535, 65536)]
    numbers = [0, 255, 256, 65536, 1_800_000_000, 2**40]
    spelled = php(
        """$both = fn ($value) => [bin2hex(serialize($value)), bin2hex(igbinary_serialize($value))];
        return [array_map($both, array_map('hex2bin', $input[0])), array_map($both, $input[1])];""",
        [[text.hex() for text in texts], numbers],
    )
    for text, pair in zip(texts, spelled[0], strict=True):
        for igbinary, stored in enumerate(map(bytes.fromhex, pair)):
            assert (to_stored(text, igbinary), from_stored(stored)) == (stored, text)
    assert [int(from_stored(bytes.fromhex(pair[1]))) for pair in spelled[1]] == numbers
