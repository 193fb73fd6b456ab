"""A lab site behind nginx with TLS, with the companion's routes and an application password."""

from contextlib import suppress

from cronloupe_core.access.companion.package import plugin_files
from cronloupe_core.base.profile import Profile, Secret, Tls
from tests.lab.lab import _rehome
from tests.lab.php import PhpError

PERMALINKS = "location / { try_files $uri $uri/ /index.php?$args; }"
# A PHP condition: this request replaces the cron row.
IS_SWAP = (
    "strpos(base64_decode(json_decode(file_get_contents('php://input'))->data ?? ''), 'swap_cron')"
)
_NEW_USER = """
[$name, $role] = $input;
$id = username_exists($name) ?: wp_insert_user(['user_login' => $name, 'user_pass' => 'secret']);
$role && (new WP_User($id))->set_role($role);
if (defined('CRONLOUPE_COMPANION')) {
    do_action('activate_' . plugin_basename(CRONLOUPE_COMPANION));
}
return WP_Application_Passwords::create_new_application_password($id, ['name' => uniqid()])[0];
"""


def over_https(wordpress, routes=True, rules=PERMALINKS, **options):
    """From now on the site is at an https:// address, and `profile()` logs in there.

    `routes=None` leaves the companion out. Returns the web server.
    """
    server = wordpress.serve(fpm=True, tls=True, rules=rules, **options)
    wordpress.url, wordpress.port = server.url, int(server.url.rpartition(":")[2])
    _rehome(wordpress, bool(wordpress.constants.get("MULTISITE")))
    if routes is not None:
        put_companion(wordpress, routes)
    wordpress.secret_values[Secret.WORDPRESS] = new_password(wordpress, "admin")
    tls = Tls(ca_file=str(server.certificates.ca_file))
    wordpress.login = Profile(
        "Lab", wordpress.database, url=server.url, wordpress_user="admin", tls=tls
    )
    return server


def put_companion(wordpress, routes=True):
    for name, content in plugin_files(routes).items():
        file = wordpress.path / "wp-content/mu-plugins" / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)


def new_password(wordpress, user, role=None, blog=1):
    """The user is made if need be."""
    return wordpress.php(_NEW_USER, [user, role], blog)


def wp_option(wordpress):
    login = wordpress.login
    return f"--wp={login.url.replace('://', '://admin@')}?tls-ca={login.tls.ca_file}"


def requests_to(server):
    """The lines of the access log, so far, that are the app's."""
    return [line for line in server.access_log.read_text().splitlines() if "Cronloupe/" in line]


def take_notes(wordpress):
    """The companion describes the site's code as at a start of cron, with no start on record."""
    # This load must not overwrite a damaged cron row that a test has planted.
    before = """define('DOING_CRON', true);
        $GLOBALS['wp_filter']['pre_update_option_cron'][99][] =
            ['function' => fn ($new, $old) => $old ? $new : $old, 'accepted_args' => 2];"""
    with suppress(PhpError):  # A site that crashes in cron takes none.
        wordpress.php("do_action('cronloupe_installed');", before=before)
