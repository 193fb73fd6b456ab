"""Events of plugins that are gone, and of those that only seem to be."""

from tests.core.operations.health.cases import BOTH, BRIDGE, DATABASE, fault, healthy
from tests.lab import plugins


def _switched_off_gallery(wordpress):
    plugins.install(wordpress, "gallery-two", "Gallery Two", ["gallery_two_resize"])
    plugins.install(wordpress, "old-gallery", "Old Gallery", ["old_gallery_resize"])
    for hook in ("old_gallery_resize", "gallery_two_resize"):
        wordpress.schedule(hook, schedule="daily")
    plugins.deactivate(wordpress, "old-gallery")


@fault("removed-plugin", BOTH, ["removed plugin (old-gallery)"], hooks=("old_gallery_resize",))
def a_deleted_plugin(patient):
    wordpress = patient.wordpress
    _switched_off_gallery(wordpress)
    plugins.delete(wordpress, "old-gallery")
    plugins.check_for_updates(wordpress)
    yield
    assert wordpress.events("old_gallery_resize") == []
    assert len(wordpress.events("gallery_two_resize")) == 1


@fault("removed-plugin", BRIDGE, ["Yoast SEO"], hooks=("wpseo-reindex",))
def a_known_plugin_that_left_no_record(patient):
    wordpress = patient.wordpress
    schedule = "add_filter('cron_schedules', fn ($all) => $all + ['own' => ['interval' => 900]]);"
    file = wordpress.add_mu_plugin(schedule)
    wordpress.schedule("wpseo-reindex", schedule="own")
    file.unlink()
    yield
    assert wordpress.events("wpseo-reindex") == []


@fault("no-callback", BRIDGE, hooks=("old_gallery_resize",))
def a_plugin_that_is_only_switched_off(patient):
    _switched_off_gallery(patient.wordpress)
    yield


@healthy(DATABASE)
def a_switched_off_plugin_and_a_known_name(patient):
    _switched_off_gallery(patient.wordpress)
    patient.wordpress.schedule("wpseo-reindex", schedule="daily")
    plugins.check_for_updates(patient.wordpress)


@healthy(BRIDGE)
def other_code_took_over_the_hook(patient):
    _switched_off_gallery(patient.wordpress)
    plugins.delete(patient.wordpress, "old-gallery")
    patient.wordpress.add_mu_plugin("add_action('old_gallery_resize', '__return_true');")
