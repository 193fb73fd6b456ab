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


# By each plugin's folder, the hooks that it schedules on a real site.
REAL = {
    "backwpup": """backwpup_check_cleanup backwpup_cron""",
    "better-wp-security": """itsec_cron itsec_cron_test""",
    "broken-link-checker": """blc_cron_check_links blc_cron_database_maintenance
        blc_cron_email_notifications""",
    "easy-digital-downloads": """edd_cleanup_sessions edd_daily_scheduled_events
        edd_email_summary_blurbs edd_email_summary_cron
        edd_weekly_scheduled_events edds_cleanup_rate_limiting_log""",
    "elementor": """elementor/tracker/send_event""",
    "flamingo": """flamingo_hourly_cron_job""",
    "jetpack": """jetpack_clean_nonces jetpack_stats_transient_cleanup
        jetpack_v2_heartbeat""",
    "litespeed-cache": """litespeed_task_lqip""",
    "newsletter": """newsletter newsletter_clean newsletter_update""",
    "redirection": """redirection_log_delete""",
    "seo-by-rank-math": """rank_math/content-ai/update_prompts rank_math/links/internal_links
        rank_math/redirection/clean_trashed""",
    "simple-history": """simple_history/core_files_integrity_check
        simple_history/maybe_purge_db""",
    "stream": """wp_stream_auto_purge""",
    "updraftplus": """updraft_backup updraft_backup_database
        updraftplus_clean_temporary_files""",
    "woocommerce": """generate_category_lookup_table_wrapper
        wc-admin_process_pending_orders_batch wc_admin_daily_wrapper
        wc_admin_process_orders_milestone wc_admin_unsnooze_admin_notes
        wc_product_end_scheduled_sale wc_product_start_scheduled_sale
        woocommerce_cancel_unpaid_orders woocommerce_cleanup_logs
        woocommerce_cleanup_personal_data
        woocommerce_cleanup_rate_limits_wrapper woocommerce_cleanup_sessions
        woocommerce_delete_legacy_report_transients
        woocommerce_geoip_updater
        woocommerce_marketplace_cron_fetch_promotions
        woocommerce_refresh_order_count_cache
        woocommerce_run_product_attribute_lookup_update_callback
        woocommerce_scheduled_sales
        woocommerce_update_marketplace_suggestions""",
    "wordfence": """wordfence_daily_cron wordfence_email_activity_report
        wordfence_hourly_cron wordfence_ls_ntp_cron""",
    "wordpress-seo": """wpseo-reindex wpseo_detect_default_seo_data
        wpseo_expiring_store_cleanup wpseo_indexable_index_batch
        wpseo_myyoast_key_rotation wpseo_permalink_structure_check""",
    "wp-mail-smtp": """wp_mail_smtp_admin_notifications_update
        wp_mail_smtp_summary_report_email""",
    "wp-optimize": """wpo_reset_stats_counter wpo_smush_clear_backup_images
        wpo_smush_clear_failed_tasks wpo_weekly_cron_tasks""",
    "wp-super-cache": """wp_cache_gc""",
    "wpforms-lite": """wpforms_admin_addons_cache_update wpforms_admin_notifications_update
        wpforms_analytics_aggregate wpforms_email_summaries_cron
        wpforms_email_summaries_fetch_info_blocks
        wpforms_process_forms_locator_scan wpforms_process_purge_spam
        wpforms_weekly_entries_count_cron""",
}


def test_the_hooks_of_real_plugins_get_their_owner_from_the_database_alone():
    owners = Owners(REAL, None, PluginRecords())
    expected = {hook: folder for folder, hooks in REAL.items() for hook in hooks.split()}
    assert {hook: owners.of(hook).folder for hook in expected} == expected


def test_a_librarys_hook_is_never_left_over_with_the_plugin_that_it_is_named_after():
    records = PluginRecords(frozenset({"jetpack"}), frozenset({"woocommerce"}))
    owners = Owners(["woocommerce"], None, records)
    for hook in ("jetpack_clean_nonces", "jetpack_v2_heartbeat", "jetpack_sync_cron"):
        assert owners.label(hook) == "Jetpack's library (guess)"
    assert owners.label("jp_sitemap_cron_hook") == "Jetpack (guess, removed)"
