"""Makes sites quickly: WordPress is installed once, and its tables are cloned."""

import os
import re
import shutil
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unittest import mock

from tests.lab.caches import Memcached, Redis
from tests.lab.mariadb import MariaDB, MySQL
from tests.lab.php import php
from tests.lab.process import Resource
from tests.lab.wordpress import FILES, WordPress

_UNUSED_EXTENSIONS = (
    r"calendar|dom|exif|ffi|fileinfo|ftp|gd|gettext|readline|shmop|simplexml|sockets|sysv\w+|"
    "xmlreader|xmlwriter|xsl"
)
_INSTALL = """
require_once ABSPATH . 'wp-admin/includes/upgrade.php';
add_filter('pre_http_request', fn () => new WP_Error('lab', 'Not while installing.'));
add_filter('pre_wp_mail', '__return_true');
wp_install('Lab', 'admin', 'admin@example.org', false, '', 'admin');
if ($input) {
    foreach ($wpdb->tables('ms_global') as $name => $table) { $wpdb->$name = $table; }
    install_network();
    populate_network(1, $_SERVER['HTTP_HOST'], 'admin@example.org', 'Lab network', '/', false);
}
"""
_SECOND_SITE = """
$id = wp_insert_site(['domain' => '127.0.0.1', 'path' => '/two/', 'title' => 'Two']);
$wpdb->update($wpdb->blogs, ['domain' => $_SERVER['HTTP_HOST']], ['blog_id' => $id]);
"""
# Far enough that nothing falls due while the tests run.
_POSTPONE = """
$later = [];
foreach (_get_cron_array() as $timestamp => $hooks) { $later[$timestamp + 3 * 3600] = $hooks; }
_set_cron_array($later);
"""


@dataclass(frozen=True)
class _Table:
    name: str
    definition: str
    rows: tuple


class Lab(Resource):
    """Starts nothing until it is asked for something."""

    def __init__(self):
        super().__init__()
        self.source = Path(os.environ.get("CRONLOUPE_LAB_WORDPRESS", "/usr/share/wordpress"))
        self._installs = {}
        (self.folder / "opcache").mkdir()
        self._php_options = [
            "-dopcache.enable_cli=1",
            f"-dopcache.file_cache={self.folder}/opcache",
            "-dopcache.file_cache_only=1",
        ]

    def quickening_php(self):
        """Within it, every PHP loads WordPress in a third of the time.

        They share compiled code, take memory in large pages, and go without unused extensions and
        WordPress's blocks. Benchmarks do without it, since a real host's PHP does none of that.
        """
        folder = self.folder / "ini"
        folder.mkdir()
        for file in php("return php_ini_scanned_files() ?: '';").replace("\n", "").split(","):
            if file and not re.search(rf"\b({_UNUSED_EXTENSIONS})\.ini", file):
                shutil.copy(file, folder)
        settings = [option.removeprefix("-d") for option in self._php_options]
        settings += ["opcache.file_cache_consistency_checks=0", "opcache.save_comments=0"]
        settings += ["lab.skips_blocks=1"]
        (folder / "lab.ini").write_text("\n".join(settings))
        return mock.patch.dict(
            os.environ, PHP_INI_SCAN_DIR=str(folder), USE_ZEND_ALLOC_HUGE_PAGES="1"
        )

    @cached_property
    def mariadb(self):
        mysqld = os.environ.get("CRONLOUPE_LAB_MYSQL")
        return self.cleanup.enter_context(MySQL(mysqld) if mysqld else MariaDB())

    def wordpress(
        self,
        prefix="wp_",
        charset="utf8mb4",
        column_charset=None,
        engine="InnoDB",
        multisite=False,
        constants=None,
        mu_plugin=None,
        plugins=(),
        object_cache=None,
        mariadb=None,
    ):
        """A fresh site.

        `charset` is DB_CHARSET, and the columns' too unless `column_charset` says otherwise.
        `plugins` are folders, or names of folders in CRONLOUPE_LAB_PLUGINS, to activate.
        `object_cache` is "redis", "memcached", or such a server that sites share.
        """
        tables = self._install(multisite)
        site = self._empty_site(mariadb or self.mariadb, prefix, charset)
        columns = column_charset or ("utf8mb4" if charset in ("utf8", "", None) else charset)
        _clone(site, tables, columns, engine)
        _rehome(site, multisite)
        if isinstance(object_cache, str):
            server = {"redis": Redis, "memcached": Memcached}[object_cache]()
            object_cache = site.cleanup.enter_context(server)
        if object_cache:
            site.cache = object_cache
            site.configure(**object_cache.constants)
            shutil.copy(FILES / "object-cache.php", site.path / "wp-content")
        else:
            _record_update_check(site, multisite)
        site.configure(**constants or {})
        if mu_plugin:
            site.add_mu_plugin(mu_plugin)
        for plugin in plugins:
            _activate(site, Path(os.environ.get("CRONLOUPE_LAB_PLUGINS", ""), plugin))
        return site

    @cached_property
    def _code(self):
        """Entry points find wp-config.php from their real path, so only the libraries are links."""
        code = self.folder / "code"
        skipped = (
            "wp-includes",
            "includes",
            "wp-content",
            "wp-config.php",
            ".*",
            "css",
            "js",
            "images",
        )
        shutil.copytree(self.source, code, ignore=shutil.ignore_patterns(*skipped))
        for library in ("wp-includes", "wp-admin/includes"):
            (code / library).symlink_to(self.source.resolve() / library)
        return code

    def _empty_site(self, mariadb, prefix, charset):
        site = WordPress(mariadb, self._code, prefix, charset, self._php_options)
        return self.cleanup.enter_context(site)

    def _install(self, multisite):
        if multisite not in self._installs:
            with self._empty_site(self.mariadb, "wp_", "utf8mb4") as site:
                site.configure(WP_SITEURL=site.url)
                site.php(_INSTALL, multisite, before="define('WP_INSTALLING', true);")
                site.configure(WP_SITEURL=None)
                if multisite:
                    site.configure(**_network_constants(site))
                    site.php(_SECOND_SITE)
                    site.php(_POSTPONE, blog=2)
                site.php(_POSTPONE)
                self._installs[multisite] = [
                    _Table(
                        name.removeprefix("wp_"),
                        site.sql(f"SHOW CREATE TABLE {name}")[0][1].partition("(")[2],
                        tuple(site.sql(f"SELECT * FROM {name}")),
                    )
                    for (name,) in site.sql("SHOW TABLES")
                ]
        return self._installs[multisite]


def _network_constants(site):
    return {
        "MULTISITE": True,
        "SUBDOMAIN_INSTALL": False,
        "DOMAIN_CURRENT_SITE": f"127.0.0.1:{site.port}",
        "PATH_CURRENT_SITE": "/",
        "SITE_ID_CURRENT_SITE": 1,
        "BLOG_ID_CURRENT_SITE": 1,
    }


def _clone(site, tables, charset, engine):
    with site.mariadb.connect(site.database, sql_mode="") as link, link.cursor() as cursor:
        for table in tables:
            definition = table.definition.replace("InnoDB", engine)
            if charset != "utf8mb4":
                definition = re.sub(r"COLLATE[ =]\w+", "", definition).replace("utf8mb4", charset)
            name = f"`{site.prefix}{table.name}`"
            cursor.execute(f"CREATE TABLE {name} ({definition}")
            if table.rows:
                marks = ", ".join(["%s"] * len(table.rows[0]))
                cursor.executemany(f"INSERT INTO {name} VALUES ({marks})", table.rows)


def _rehome(site, multisite):
    """Rewrite what names the address or the prefix of the first install."""
    prefix = site.prefix
    for blog, url in [(1, site.url), (2, f"{site.url}/two")][: 1 + multisite]:
        table = site.options_table(blog)
        site.sql(
            f"UPDATE {table} SET option_value = %s WHERE option_name IN ('siteurl', 'home')", [url]
        )
        site.sql(
            f"UPDATE {table} SET option_name = %s WHERE option_name LIKE '%%user_roles'",
            [table.removesuffix("options") + "user_roles"],
        )
    site.sql(
        f"UPDATE {prefix}usermeta SET meta_key = CONCAT(%s, SUBSTRING(meta_key, 4))"
        " WHERE LEFT(meta_key, 3) = 'wp_'",
        [prefix],
    )
    if multisite:
        site.configure(**_network_constants(site))
        for table in ("blogs", "site"):
            site.sql(f"UPDATE {prefix}{table} SET domain = %s", [f"127.0.0.1:{site.port}"])


def _record_update_check(site, multisite):
    """What a site without an object cache has in its database."""
    name = "_site_transient_update_core"
    value = f'O:8:"stdClass":2:{{s:7:"updates";a:0:{{}}s:12:"last_checked";i:{int(time.time())};}}'
    if multisite:
        site.sql(
            f"INSERT INTO {site.prefix}sitemeta (site_id, meta_key, meta_value) VALUES (1, %s, %s)",
            [name, value],
        )
    else:
        site.set_option(name, value, autoload="no")


def _activate(site, folder):
    shutil.copytree(folder, site.path / "wp-content/plugins" / folder.name)
    site.php(
        """require_once ABSPATH . 'wp-admin/includes/plugin.php';
        $failure = activate_plugin($input . '/' . array_key_first(get_plugins('/' . $input)));
        if ($failure) { throw new Exception($failure->get_error_message()); }""",
        folder.name,
    )
