import pytest

from cronloupe_core.model.owners import Owners
from cronloupe_core.model.plugin_records import PluginRecords

ACTIVE = ("woocommerce", "woocommerce-subscriptions", "acme-mailer-pro", "hello.php", "wp-sync")


@pytest.mark.parametrize(
    ("hook", "label"),
    [
        ("wp_version_check", "WordPress"),
        ("woocommerce_cleanup_sessions", "WooCommerce (guess)"),
        ("wc_admin_daily", "WooCommerce (guess)"),
        ("woocommerce_scheduled_subscription_payment", "WooCommerce Subscriptions (guess)"),
        ("action_scheduler/migration_hook", "Action Scheduler (guess)"),
        ("acme_mailer_send", "acme-mailer-pro (guess)"),
        ("acmemailer/send", "acme-mailer-pro (guess)"),
        ("AcmeMailer\\Send", "acme-mailer-pro (guess)"),
        ("acme_digest", "acme-mailer-pro (guess)"),
        ("hello_lyrics", "hello (guess)"),
        ("wpseo-reindex", "Yoast SEO (guess, not active)"),
        ("old_gallery_resize", "old-gallery (guess, removed)"),
        ("resting_forms_digest", "resting-forms (guess, not active)"),
        ("old_news", ""),
        ("sync_users", ""),
        ("wcag_report", ""),
        ("wp_something_new", ""),
        ("", ""),
    ],
)
def test_guesses_go_by_whole_words_and_the_longest_claim(hook, label):
    records = PluginRecords(
        frozenset({"old-gallery", "resting-forms"}), frozenset({"resting-forms"})
    )
    assert Owners(ACTIVE, None, records).label(hook) == label


def test_a_plugin_is_not_called_removed_without_a_list_of_those_installed():
    owners = Owners((), None, PluginRecords(frozenset({"old-gallery"})))
    assert owners.label("old_gallery_resize") == "old-gallery (guess, not active)"


def test_another_edition_takes_over_the_hooks_of_a_removed_one():
    records = PluginRecords(frozenset({"wpforms-lite"}), frozenset({"wpforms"}))
    assert Owners(["wpforms"], None, records).label("wpforms_email") == "wpforms (guess)"
