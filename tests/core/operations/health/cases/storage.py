"""Sites that are set up so that cron cannot work as it is shown."""

import re
from pathlib import Path

import pytest

from cronloupe_core.access.caches.cache import CacheOutOfReach
from cronloupe_core.model.cron.edits import AddEvent
from tests.core.operations.health.cases import BOTH, BRIDGE, fault, healthy

REDIS = {"object_cache": "redis"}


def it_runs_once(patient):
    for _ in range(2):
        patient.run_cron()
    assert len(patient.wordpress.fired("probe_ok")) == 1


@fault("unsaved-row", BOTH, says=["may not update"])
def a_user_who_may_not_update(patient):
    wordpress = patient.wordpress
    wordpress.schedule("probe_ok", delay=-900)
    wordpress.sql(f"REVOKE UPDATE ON {wordpress.database}.* FROM {wordpress.user}")
    yield
    wordpress.sql(f"GRANT UPDATE ON {wordpress.database}.* TO {wordpress.user}")
    patient.site.close()
    it_runs_once(patient)


@fault("unsaved-row", BRIDGE, says=["filter"])
def a_filter_that_keeps_the_old_row(patient):
    patient.wordpress.schedule("probe_ok", delay=-900)
    keep = "add_filter('pre_update_option_cron', fn ($new, $old) => $old, 10, 2);"
    plugin = patient.wordpress.add_mu_plugin(keep)
    yield
    plugin.unlink()
    it_runs_once(patient)


@fault("unsaved-row", BRIDGE, says=["failed to move", "probe_ok"])
def a_refusal_that_only_the_log_shows(patient):
    wordpress = patient.wordpress
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True, WP_DEBUG_DISPLAY=False)
    wordpress.schedule("probe_ok", delay=-900, schedule="hourly")
    wordpress.sql(
        "CREATE TRIGGER keep BEFORE UPDATE ON wp_options FOR EACH ROW"
        " SET NEW.option_value = IF(OLD.option_name = 'cron', OLD.option_value, NEW.option_value)"
    )
    patient.run_cron()
    yield
    wordpress.sql("DROP TRIGGER keep")
    (wordpress.path / "wp-content/debug.log").write_text("")
    patient.run_cron()
    assert wordpress.events("probe_ok")[0].timestamp > patient.site.now()


def on_its_own_server(patient):
    """For a case that changes the server's settings."""
    server = patient.request.getfixturevalue("make_mariadb")()
    patient.move_to(patient.request.getfixturevalue("make_wordpress")(mariadb=server))
    patient.wordpress.schedule("probe_ok", delay=-900)
    return patient.wordpress


@fault("unsaved-row", says=["max_allowed_packet"])
def a_row_too_large_to_send(patient):
    wordpress = on_its_own_server(patient)
    wordpress.schedule("probe_odd", ['"' * 40_000])
    wordpress.sql("SET GLOBAL max_allowed_packet = 65536")
    assert wordpress.php("return wp_schedule_single_event(time() + 999, 'more');") is False
    yield
    wordpress.sql("SET GLOBAL max_allowed_packet = 16777216")
    it_runs_once(patient)


@fault("unsaved-row", says=["read-only"])
def a_server_that_is_read_only(patient):
    wordpress = on_its_own_server(patient)
    wordpress.sql("SET GLOBAL read_only = 1")
    yield
    wordpress.sql("SET GLOBAL read_only = 0")
    it_runs_once(patient)


def follow_advice(wordpress, finding):
    statements = re.findall(r"\b(?:SET|UPDATE|ALTER) [^;]+", finding.advice)
    wordpress.php("array_map([$wpdb, 'query'], $input);", statements)


@fault("damaged-tables", says=["AUTO_INCREMENT"])
def options_without_auto_increment(patient):
    wordpress = patient.wordpress
    wordpress.sql("ALTER TABLE wp_options MODIFY option_id bigint unsigned NOT NULL")
    wordpress.php("add_option('has_the_id_zero', 1);")
    follow_advice(wordpress, (yield))
    wordpress.php("add_option('one', 1); add_option('two', 2);")
    assert wordpress.php("return get_option('one');") == "1"


@fault("damaged-tables", says=["2 cron rows"])
def options_without_their_unique_key(patient):
    wordpress = patient.wordpress
    wordpress.sql("ALTER TABLE wp_options DROP KEY option_name")
    wordpress.set_option("cron", wordpress.option("cron"))
    finding = yield
    wordpress.sql("DELETE FROM wp_options WHERE option_name = 'cron' ORDER BY option_id LIMIT 1")
    follow_advice(wordpress, finding)
    wordpress.schedule("probe_ok", delay=-1)
    it_runs_once(patient)


@fault("damaged-tables", says=["posts table"], site={"engine": "MyISAM"})
def a_crashed_posts_table(patient):
    wordpress = patient.wordpress
    wordpress.sql("FLUSH TABLES wp_posts")
    folder = wordpress.sql("SELECT @@datadir")[0][0]
    with Path(folder, wordpress.database, "wp_posts.MYI").open("r+b") as index:
        index.write(bytes(200))
    yield
    wordpress.sql("REPAIR TABLE wp_posts USE_FRM")
    assert wordpress.php("return wp_insert_post(['post_title' => 'Back']);") > 0


@fault("cache-mismatch", BRIDGE, says=["another cron row"], site=REDIS)
def a_row_that_was_changed_behind_the_cache(patient):
    wordpress = patient.wordpress
    time = wordpress.schedule("probe_ok", delay=9999)
    wordpress.php("wp_load_alloptions();")
    moved = wordpress.option("cron").replace(b"i:%d;" % time, b"i:%d;" % (time + 1))
    wordpress.set_option("cron", moved)
    assert wordpress.events("probe_ok")[0].timestamp == time
    yield
    assert wordpress.events("probe_ok")[0].timestamp == time + 1


@fault("cache-mismatch", BRIDGE, says=["serves the options of"], site=REDIS, fix=None)
def two_sites_on_one_redis(patient):
    wordpress = patient.wordpress
    other = patient.request.getfixturevalue("make_wordpress")(object_cache=wordpress.cache)
    other.configure(WP_REDIS_PREFIX=None)
    wordpress.configure(WP_REDIS_PREFIX=None)
    wordpress.cache.command("FLUSHALL")
    other.schedule("probe_odd")
    assert wordpress.events("probe_odd")
    finding = yield
    assert other.url in finding.message
    wordpress.serve()
    with pytest.raises(CacheOutOfReach, match=f"holds the options of {other.url}"):
        patient.site.apply(AddEvent("probe_ok", 2_000_000_000))
    assert (len(other.events("probe_odd")), other.events("probe_ok")) == (1, [])
    wordpress.configure(WP_REDIS_PREFIX="mine")
    assert wordpress.events("probe_odd") == []


def a_healthy_site(name, ways=BOTH, **site):
    def case(patient):
        patient.wordpress.schedule("probe_ok", ["é"], -5, "hourly")
        patient.wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True)
        it_runs_once(patient)

    case.__name__ = name
    healthy(ways, site)(case)


a_healthy_site("behind_redis", **REDIS)
a_healthy_site("behind_memcached", BRIDGE, object_cache="memcached")
a_healthy_site("on_myisam_in_latin1", engine="MyISAM", charset="latin1")
a_healthy_site("a_network", multisite=True)
