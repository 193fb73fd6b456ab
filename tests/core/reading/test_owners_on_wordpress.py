from tests.lab import plugins


def test_callbacks_name_the_plugin_and_the_database_gives_a_guess(wordpress, open_site):
    plugins.install(wordpress, "a-listener", "Listener", ["acme_mailer_send"])
    plugins.install(wordpress, "acme-mailer", "Acme Mäiler", ["acme_mailer_send", "odd", "queued"])
    for hook in ("acme_mailer_send", "odd", "nobody"):
        wordpress.schedule(hook)
    bridged = open_site(wordpress, path=str(wordpress.path))
    label = bridged.snapshot().owners.label
    assert [label("acme_mailer_send"), label("odd"), label("nobody")] == ["Acme Mäiler"] * 2 + [""]
    assert bridged.owners(["queued"]).label("queued") == "Acme Mäiler"
    label = open_site(wordpress).snapshot().owners.label
    assert [label("acme_mailer_send"), label("odd")] == ["acme-mailer (guess)", ""]


def test_a_plugin_is_followed_until_it_is_deleted(wordpress, open_site, site):
    def labels():
        plugins.check_for_updates(wordpress)
        sites = open_site(wordpress, path=str(wordpress.path)), open_site(wordpress)
        return [each.snapshot().owners.label("old_gallery_resize") for each in sites]

    plugins.install(wordpress, "other", "Other")
    plugins.install(wordpress, "old-gallery", "Old Gallery", ["old_gallery_resize"])
    wordpress.schedule("old_gallery_resize", schedule="daily")
    plugins.deactivate(wordpress, "old-gallery")
    assert labels() == ["Old Gallery (guess, not active)", "old-gallery (guess, not active)"]
    plugins.delete(wordpress, "old-gallery")
    assert labels() == ["old-gallery (guess, removed)"] * 2
