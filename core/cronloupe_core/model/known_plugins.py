"""Widely used plugins whose name, or whose hooks' prefix, cannot be told from their folder."""

# Folder: the name in the plugin's header, then what its hooks begin with.
KNOWN_PLUGINS: dict[str, tuple[str, ...]] = {
    "action-scheduler": ("Action Scheduler",),
    "advanced-custom-fields": ("Advanced Custom Fields", "acf"),
    "akismet": ("Akismet Anti-spam: Spam Protection",),
    "all-in-one-seo-pack": ("All in One SEO", "aioseo"),
    "all-in-one-wp-migration": ("All-in-One WP Migration and Backup", "ai1wm"),
    "all-in-one-wp-security-and-firewall": ("All-In-One Security (AIOS)", "aiowps", "aios"),
    "autoptimize": ("Autoptimize", "ao"),
    "backwpup": ("BackWPup",),
    "better-wp-security": ("Kadence Security Basic", "itsec"),
    "broken-link-checker": ("Broken Link Checker", "blc"),
    "contact-form-7": ("Contact Form 7", "wpcf7"),
    "easy-digital-downloads": ("Easy Digital Downloads", "edd", "edds"),
    "elementor": ("Elementor",),
    "google-site-kit": ("Site Kit by Google", "googlesitekit"),
    "gravityforms": ("Gravity Forms", "gform"),
    "jetpack": ("Jetpack", "jp"),
    "litespeed-cache": ("LiteSpeed Cache", "litespeed"),
    "mailchimp-for-wp": ("MC4WP: Mailchimp for WordPress", "mc4wp"),
    "mailpoet": ("MailPoet",),
    "really-simple-ssl": ("Really Simple Security", "rsssl"),
    "redis-cache": ("Redis Object Cache", "rediscache"),
    "seo-by-rank-math": ("Rank Math SEO", "rank_math"),
    "stream": ("Stream", "wp_stream"),
    "the-events-calendar": ("The Events Calendar", "tribe", "tec"),
    "updraftplus": ("UpdraftPlus - Backup/Restore", "updraft"),
    "w3-total-cache": ("W3 Total Cache", "w3", "w3tc"),
    "woocommerce": ("WooCommerce", "wc", "generate_category_lookup_table"),
    "woocommerce-subscriptions": (
        "WooCommerce Subscriptions",
        "wcs",
        "woocommerce_scheduled_subscription",
    ),
    "wordfence": ("Wordfence Security", "wfls"),
    "wordpress-seo": ("Yoast SEO", "wpseo", "yoast"),
    "wp-crontrol": ("WP Crontrol", "crontrol"),
    "wp-mail-smtp": ("WP Mail SMTP",),
    "wp-optimize": ("WP-Optimize - Clean, Compress, Cache", "wpo"),
    "wp-rocket": ("WP Rocket", "rocket"),
    "wp-super-cache": ("WP Super Cache", "wp_cache", "wpsc"),
    "wpforms-lite": ("WPForms Lite",),
}

# Libraries that other plugins bundle, each under the folder of its own plugin: the library's name,
# then what its hooks begin with.
LIBRARIES: dict[str, tuple[str, ...]] = {
    "action-scheduler": ("Action Scheduler", "action_scheduler"),
    "elementor": ("Elementor's library", "elementor_one"),
    "jetpack": (
        "Jetpack's library",
        *("jetpack_clean_nonces", "jetpack_v2_heartbeat", "jetpack_connection", "jetpack_sync"),
        *("jetpack_stats", "jetpack_waf"),
    ),
    "wordfence": ("Wordfence Login Security", "wfls", "wordfence_ls"),
}
