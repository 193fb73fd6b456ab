import pytest

from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.errors import NotWordPress
from cronloupe_core.base.profile import Environment, FixedSecrets, Secret
from cronloupe_core.fleet.importing.discovery import find_sites
from cronloupe_core.fleet.importing.folder import profile_from_folder
from tests.lab.sshd import Sshd, isolate_ssh

BEDROCK = r"""<?php
use Roots\WPConfig\Config;
use function Env\env;
$root = dirname(__DIR__);
if (file_exists($root . '/.env')) {
    $files = file_exists($root . '/.env.local') ? ['.env', '.env.local'] : ['.env'];
    $dotenv = Dotenv\Dotenv::createUnsafeImmutable($root, $files, false);
    $dotenv->load();
    if (!env('DATABASE_URL')) { $dotenv->required(['DB_NAME']); }
}
define('WP_ENV', env('WP_ENV') ?: 'production');
Config::define('WP_HOME', env('WP_HOME'));
Config::define('WP_CONTENT_DIR', $root . '/web/app');
Config::define('DB_NAME', env('DB_NAME'));
Config::define('DB_USER', env('DB_USER'));
Config::define('DB_PASSWORD', env('DB_PASSWORD'));
Config::define('DB_HOST', env('DB_HOST') ?: 'db');
$table_prefix = env('DB_PREFIX') ?: 'wp_';
if (env('DATABASE_URL')) {
    $dsn = (object) parse_url(env('DATABASE_URL'));
    Config::define('DB_NAME', substr($dsn->path, 1));
    Config::define('DB_USER', $dsn->user);
    Config::define('DB_PASSWORD', isset($dsn->pass) ? $dsn->pass : null);
    Config::define('DB_HOST', isset($dsn->port) ? "{$dsn->host}:{$dsn->port}" : $dsn->host);
}
$more = __DIR__ . '/environments/' . WP_ENV . '.php';
if (file_exists($more)) { require_once $more; }
Config::apply();
"""
DOCKER = """<?php
if (!function_exists('getenv_docker')) {
    function getenv_docker($name, $fallback) {
        if ($file = getenv($name . '_FILE')) { return rtrim(file_get_contents($file), "\\r\\n"); }
        else if (($value = getenv($name)) !== false) { return $value; }
        else { return $fallback; }
    }
}
define('DB_NAME', getenv_docker('WORDPRESS_DB_NAME', 'wordpress'));
define('DB_USER', getenv_docker('WORDPRESS_DB_USER', 'example username'));
define('DB_PASSWORD', getenv_docker('WORDPRESS_DB_PASSWORD', 'example password'));
define('DB_HOST', getenv_docker('WORDPRESS_DB_HOST', 'mysql'));
if ($extra = getenv_docker('WORDPRESS_CONFIG_EXTRA', '')) { eval($extra); }
"""


def config(name, more="", host="db"):
    return (
        f"<?php define('DB_NAME', '{name}'); define('DB_USER', 'web'); define('DB_PASSWORD', 'pw');"
        f"define('DB_HOST', '{host}'); $table_prefix = 'wp_'; {more}"
    )


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode())
    return root.as_posix()


@pytest.fixture
def sshd(closing, monkeypatch, tmp_path):
    return closing(Sshd(environment="SITE_DB=remote")).trust(isolate_ssh(monkeypatch, tmp_path))


@pytest.mark.parametrize("over_ssh", [False, True])
def test_a_real_site_s_folder_is_enough_to_log_in(make_wordpress, request, closing, over_ssh):
    site = make_wordpress(prefix="shop_", charset="latin1")
    draft = profile_from_folder(
        str(site.path), request.getfixturevalue("sshd").ssh() if over_ssh else None
    )
    profile = draft.profile
    assert (profile.prefix, profile.charset, profile.path) == ("shop_", "latin1", str(site.path))
    assert (profile.is_wordpress_user, bool(profile.ssh), draft.missing) == (True, over_ssh, ())
    with closing(Link(profile, FixedSecrets(draft.secrets))).open_mysql() as connection:
        connection.select_db(profile.database)


def test_localhost_means_the_socket_that_php_uses(tmp_path, mariadb):
    folder = lay_out(tmp_path, {"wp-config.php": config("a", host="localhost")})
    php = f"php -d mysqli.default_socket={mariadb.socket}"
    assert profile_from_folder(folder, php_command=php).profile.socket == mariadb.socket


def test_one_folder_up_with_a_local_file(tmp_path):
    main = "<?php if (file_exists(__DIR__ . '/local.php')) include 'local.php'; else { ?>"
    files = {"wp-config.php": main + config("live", "}"), "public/wp-load.php": ""}
    lay_out(tmp_path / "shop", {**files, "public/wp-content/index.php": ""})
    public = tmp_path / "shop/public"
    assert profile_from_folder(str(public)).profile.database == "live"
    lay_out(tmp_path / "shop", {"local.php": config("local")})
    for start in (public, public.parent, public / "wp-content"):
        profile = profile_from_folder(str(start), upwards=True).profile
        assert (profile.name, profile.database, profile.path) == (
            "shop",
            "local",
            public.as_posix(),
        )


def test_a_neighbour_s_configuration_is_not_taken(tmp_path):
    files = {"wp-config.php": config("outer"), "wp-settings.php": "", "inner/wp-load.php": ""}
    lay_out(tmp_path, files)
    for name in ("inner", "typo"):
        with pytest.raises(NotWordPress, match=r"no wp-config\.php"):
            profile_from_folder(str(tmp_path / name))


@pytest.mark.parametrize(
    "settings",
    ["DB_NAME=shop\nDB_USER=web\nDB_PASSWORD='p$w'", "DATABASE_URL='mysql://web:p$w@db:3306/shop'"],
)
def test_bedrock(tmp_path, settings):
    entry = (
        "<?php require_once dirname(__DIR__) . '/vendor/autoload.php';"
        "require_once dirname(__DIR__) . '/config/application.php';"
        "require_once ABSPATH . 'wp-settings.php';"
    )
    files = {"web/wp-config.php": entry, "web/wp/wp-load.php": "", ".env.local": "WP_ENV=staging"}
    files[".env"] = f"{settings}\nWP_ENV=production\nWP_HOME=https://www.shop.example"
    lay_out(tmp_path, {**files, "config/application.php": BEDROCK})
    for start in ("", "web", "web/wp"):
        draft = profile_from_folder(str(tmp_path / start))
        profile = draft.profile
        assert (profile.name, profile.database, profile.host) == ("shop.example", "shop", "db")
        assert (profile.environment, profile.path) == (
            Environment.STAGING,
            f"{tmp_path.as_posix()}/web/wp",
        )
        assert (draft.secrets, draft.missing) == ({Secret.DATABASE: "p$w"}, ())


def test_docker(tmp_path, monkeypatch):
    folder = lay_out(tmp_path, {"wp-config.php": DOCKER, "secret": "from file\n"})
    draft = profile_from_folder(folder)
    assert (draft.missing, draft.secrets) == (("DB_NAME", "DB_USER", "DB_PASSWORD", "DB_HOST"), {})
    assert "WORDPRESS_DB_HOST" in draft.notes[-1]
    monkeypatch.setenv("WORDPRESS_DB_USER", "web")
    monkeypatch.setenv("WORDPRESS_DB_PASSWORD_FILE", f"{folder}/secret")
    draft = profile_from_folder(folder)
    assert (draft.profile.user, draft.secrets) == ("web", {Secret.DATABASE: "from file"})


def test_a_fallback_for_another_environment_is_not_taken(tmp_path, monkeypatch):
    source = """<?php
    $url = isset($_ENV['JAWSDB_URL']) ? $_ENV['JAWSDB_URL'] : 'mysql://root:@localhost/wp';
    $db = parse_url($url);
    define('DB_NAME', trim($db['path'], '/')); define('DB_USER', $db['user']);
    define('DB_PASSWORD', $db['pass']); define('DB_HOST', $db['host']); $table_prefix = 'wp_';
    """
    folder = lay_out(tmp_path, {"wp-config.php": source})
    draft = profile_from_folder(folder)
    assert (draft.profile.user, draft.profile.host, draft.secrets) == ("", "", {})
    assert draft.notes[0] == "DB_NAME depends on the environment variable JAWSDB_URL."
    monkeypatch.setenv("JAWSDB_URL", "mysql://web:pw@db/shop")
    draft = profile_from_folder(folder)
    assert (draft.profile.user, draft.profile.host, draft.missing) == ("web", "db", ())


def test_a_variable_that_decides_nothing_of_the_database_is_harmless(tmp_path):
    more = "if (getenv('DEBUG')) { define('WP_DEBUG', true); }"
    draft = profile_from_folder(lay_out(tmp_path, {"wp-config.php": config("shop", more)}))
    assert (draft.profile.database, draft.missing, draft.notes) == ("shop", (), ())


@pytest.mark.parametrize(
    ("call", "database"),
    [
        ("createImmutable(__DIR__, '.env.live')", "live_1"),
        ("createImmutable(__DIR__, ['.env.absent', '.env', '.env.live'])", "plain"),
        ("create($repository, __DIR__, ['.env', '.env.live'], false)", "live_1"),
    ],
)
def test_the_env_files_that_the_configuration_names(tmp_path, monkeypatch, call, database):
    monkeypatch.setenv("NUMBER", "1")
    files = {".env": "DB_NAME=plain", ".env.live": "NUMBER=2\nDB_NAME=live_${NUMBER}"}
    source = f"<?php Dotenv\\Dotenv::{call}->load(); define('DB_NAME', $_ENV['DB_NAME']);"
    folder = lay_out(tmp_path, {**files, "wp-config.php": source})
    assert profile_from_folder(folder).profile.database == database


def test_over_ssh_the_server_s_environment_counts(sshd, monkeypatch):
    monkeypatch.setenv("SITE_DB", "local")
    lay_out(sshd.home, {"shop/wp-config.php": config("' . getenv('SITE_DB') . '")})
    assert profile_from_folder("~/shop", sshd.ssh()).profile.database == "remote"


@pytest.mark.parametrize(
    ("constants", "url", "password"),
    [
        ("", "redis://127.0.0.1:6379/0", None),
        (
            "const WP_REDIS_HOST = 'cache', WP_REDIS_SCHEME = 'tls', WP_REDIS_DATABASE = 3,"
            " WP_REDIS_PREFIX = 'a:', WP_REDIS_PASSWORD = ['me', 'secret'];",
            "rediss://me@cache:6379/3?prefix=a%3A",
            "secret",
        ),
        ("const WP_REDIS_SCHEME = 'unix', WP_REDIS_PATH = '/r.sock';", "unix:///r.sock?db=0", None),
        ("const WP_REDIS_DISABLED = true;", "", None),
        ("define('WP_REDIS_HOST', lookup());", "", None),
    ],
)
def test_redis(tmp_path, constants, url, password):
    folder = lay_out(tmp_path, {"wp-config.php": config("a", constants)})
    assert profile_from_folder(folder).profile.object_cache == ""
    lay_out(tmp_path, {"wp-content/object-cache.php": "<?php // Redis Object Cache Drop-In"})
    draft = profile_from_folder(folder)
    assert (draft.profile.object_cache, draft.secrets.get(Secret.REDIS)) == (url, password)


def test_a_sqlite_site(tmp_path):
    files = {"wp-config.php": config("database_name_here"), "wp-content/db.php": "<?php // SQLite"}
    folder = lay_out(tmp_path, {**files, "wp-content/database/.ht.sqlite": ""})
    draft = profile_from_folder(folder)
    assert draft.profile.sqlite_file == f"{folder}/wp-content/database/.ht.sqlite"
    assert (draft.profile.prefix, draft.missing) == ("wp_", ())


def test_the_sites_of_an_account(sshd):
    folders = ["public_html", "public_html/it's a blog", "app/releases/1", "app/releases/2"]
    for number, folder in enumerate([*folders, ".trash/old", "public_html/wp-content/backup"]):
        lay_out(sshd.home / folder, {"wp-config.php": config(f"db{number}"), "wp-load.php": ""})
    lay_out(
        sshd.home / "broken", {"wp-config.php": "<?php define('DB_NAME, 1);", "wp-load.php": ""}
    )
    (sshd.home / "www").symlink_to("public_html")
    (sshd.home / "app/current").symlink_to("releases/2")
    found = find_sites(sshd.ssh(), FixedSecrets(), folders=["~", "~/absent"])
    sites = {draft.profile.database: draft.profile for draft in found.drafts}
    assert (len(found.drafts), sorted(sites)) == (3, ["db0", "db1", "db3"])
    # The next deployment moves the link, and the site with it.
    assert sites["db3"].path == f"{sshd.home}/app/current"
    assert sites["db1"].ssh == sshd.ssh()
    (problem,) = found.problems
    assert "broken" in problem
    assert "syntax error at line 1" in problem


def test_bedrock_takes_digits_for_a_number_as_php_does(tmp_path, php):
    entry = "<?php require_once dirname(__DIR__) . '/config/application.php';"
    files = {
        "web/wp-config.php": entry,
        "web/wp/wp-load.php": "",
        "config/application.php": BEDROCK,
    }
    for typed in ("007123", "000", "12", "9" * 18, "9" * 19, "0" * 30 + "1" * 25, "0x1f", "-07"):
        settings = f"DB_NAME=shop\nDB_USER=web\nWP_HOME=http://a.test\nDB_PASSWORD='{typed}'"
        lay_out(tmp_path, {**files, ".env": settings})
        expected = php("return (string) (ctype_digit($input) ? (int) $input : $input);", typed)
        assert profile_from_folder(str(tmp_path)).secrets == {Secret.DATABASE: expected}
