"""Small plugins that WordPress itself activates, deactivates and deletes."""

_ADMIN = """
require_once ABSPATH . 'wp-admin/includes/admin.php';
add_filter('filesystem_method', function () { return 'direct'; });
"""


def install(wordpress, folder, name, hooks=()):
    """Active, with a callback on each hook."""
    directory = wordpress.path / "wp-content/plugins" / folder
    directory.mkdir()
    listeners = "".join(f"add_action('{hook}', function () {{}});\n" for hook in hooks)
    (directory / "main.php").write_text(f"<?php\n/* Plugin Name: {name} */\n{listeners}", "utf-8")
    assert wordpress.php(f"{_ADMIN} return activate_plugin($input);", f"{folder}/main.php") is None


def deactivate(wordpress, folder):
    """As the Plugins screen does."""
    wordpress.php(
        _ADMIN
        + """deactivate_plugins($input);
        $recent = [$input => time()] + (array) get_option('recently_activated');
        update_option('recently_activated', $recent);""",
        f"{folder}/main.php",
    )


def delete(wordpress, folder):
    assert wordpress.php(f"{_ADMIN} return delete_plugins([$input]);", f"{folder}/main.php") is True


def check_for_updates(wordpress):
    """wordpress.org answers that there are none. The second look in a row saves `checked`."""
    wordpress.php(
        """add_filter('pre_http_request', function () {
            $body = json_encode(['plugins' => [], 'translations' => [], 'no_update' => []]);
            return ['response' => ['code' => 200], 'body' => $body];
        });
        set_site_transient('update_plugins', (object) ['last_checked' => time()]);
        wp_update_plugins();"""
    )
