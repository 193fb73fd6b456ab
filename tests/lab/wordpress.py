"""One WordPress site, with its own folder, database and database user."""

import base64
import contextlib
import json
import os
import secrets
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pymysql

from cronloupe_core.base.profile import FixedSecrets, Profile, Secret
from tests.lab.php import literal, php
from tests.lab.process import Resource, accepts
from tests.lab.web import BuiltInServer, FpmServer

FILES = Path(__file__).parent / "site"

_EVENTS = """
$events = [];
foreach (_get_cron_array() ?: [] as $timestamp => $hooks) {
    foreach ($hooks as $hook => $entries) {
        foreach ($entries as $key => $entry) {
            $events[] = [
                $timestamp, (string) $hook, $key, $entry['schedule'] ?: null,
                $entry['interval'] ?? null, $entry['args'],
                base64_encode(serialize($entry['args'])),
            ];
        }
    }
}
return $events;
"""


@dataclass(frozen=True)
class SeenEvent:
    timestamp: int
    hook: str
    key: str
    schedule: str | None
    interval: int | None
    args: object
    serialized: bytes


@dataclass(frozen=True)
class Firing:
    hook: str
    args: object
    serialized: bytes
    time: float
    blog: int
    doing_cron: bool
    sapi: str


class WordPress(Resource):
    """Made by `Lab.wordpress`. On a network, `blog=2` is the site at /two."""

    def __init__(self, mariadb, code, prefix, charset, php_options):
        super().__init__()
        self.mariadb, self.prefix, self.charset = mariadb, prefix, charset
        self.database = self.user = f"site{secrets.token_hex(5)}"
        self.password = f"pw-{secrets.token_hex(6)}"
        self.port = self.reserve_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.db_url = f"mysql://{self.user}@{mariadb.host}:{mariadb.port}/{self.database}"
        self.path = self.folder / "site"
        self.cache = None
        self.login = None  # See `over_https`.
        self.secret_values = {Secret.DATABASE: self.password}
        self.secrets = FixedSecrets(self.secret_values)
        self.constants = {
            "DB_NAME": self.database,
            "DB_USER": self.user,
            "DB_PASSWORD": self.password,
            "DB_HOST": f"{mariadb.host}:{mariadb.port}",
            "DB_CHARSET": charset,
            "DB_COLLATE": "",
            "AUTH_KEY": secrets.token_hex(16),
            "AUTH_SALT": secrets.token_hex(16),
            "WP_HTTP_BLOCK_EXTERNAL": True,
            "AUTOMATIC_UPDATER_DISABLED": True,
            "DISABLE_WP_CRON": True,
        }
        self._php_options = php_options
        self._server = None

        shutil.copytree(code, self.path, symlinks=True, copy_function=os.link)
        for name in ("mu-plugins", "plugins", "themes"):
            (self.path / "wp-content" / name).mkdir(parents=True)
        shutil.copy(FILES / "probe.php", self.path / "wp-content/mu-plugins")
        self.configure()
        mariadb.sql(f"CREATE DATABASE {self.database}")
        self.cleanup.callback(self._drop)
        mariadb.grant(self.database, self.user, self.password)

    def profile(self, **overrides):
        """Database access only; `path=str(site.path)` adds the bridge."""
        if self.login:
            return replace(self.login, **{k: v for k, v in overrides.items() if k != "path"})
        return Profile(
            **{
                "name": "Lab",
                "id": self.database,
                "host": self.mariadb.host,
                "port": self.mariadb.port,
                "database": self.database,
                "user": self.user,
                "prefix": self.prefix,
                **overrides,
            }
        )

    def configure(self, **constants):
        """Change constants in wp-config.php; None removes one."""
        self.constants.update(constants)
        lines = [
            "<?php",
            *(
                f"define('{name}', {literal(value)});"
                for name, value in self.constants.items()
                if value is not None
            ),
            f"$table_prefix = {literal(self.prefix)};",
            "if (!defined('ABSPATH')) { define('ABSPATH', __DIR__ . '/'); }",
            "require_once ABSPATH . 'wp-settings.php';\n",
        ]
        (self.path / "wp-config.php").write_text("\n".join(lines), "utf-8")

    def add_mu_plugin(self, code, name="extra"):
        file = self.path / f"wp-content/mu-plugins/{name}.php"
        file.write_text(code if code.startswith("<?php") else f"<?php\n{code}", "utf-8")
        return file

    def php(self, code, input=None, blog=1, before=""):
        """Load WordPress and return what the function body `code` returns, through JSON."""
        prelude = f"""
            $_SERVER['HTTP_HOST'] = '127.0.0.1:{self.port}';
            $_SERVER['REQUEST_URI'] = '{"/" if blog == 1 else "/two/"}';
            {before}
            require {literal(str(self.path / "wp-load.php"))};
        """
        return php(code, input, prelude=prelude, options=self._php_options)

    def events(self, hook=None, blog=1):
        """The events that WordPress sees, in its order."""
        rows = self.php(_EVENTS, blog=blog)
        events = [SeenEvent(*row[:-1], base64.b64decode(row[-1])) for row in rows]
        return [event for event in events if hook in (None, event.hook)]

    def schedule(self, hook, args=(), delay=3600, schedule=None, blog=1):
        """Have WordPress add an event `delay` seconds from now; returns its timestamp."""
        is_enough = self._is_plain and schedule in (None, "hourly", "twicedaily", "daily")
        return self.php(
            """[$hook, $args, $delay, $schedule] = $input;
            if (SHORTINIT) {
                function __($text) { return $text; }
                require_once ABSPATH . WPINC . '/cron.php';
            }
            $time = time() + $delay;
            $done = $schedule ? wp_schedule_event($time, $schedule, $hook, $args, true)
                : wp_schedule_single_event($time, $hook, $args, true);
            if (is_wp_error($done)) { throw new Exception($done->get_error_message()); }
            return $time;""",
            [hook, args, delay, schedule],
            blog,
            before=f"define('SHORTINIT', {literal(is_enough)});",
        )

    def flood(self, events, delay=7200):
        """Add a one-off for each hook and arguments, a second apart, in one write."""
        self.php(
            """[$events, $delay] = $input;
            $crons = _get_cron_array();
            foreach ($events as $n => [$hook, $args]) {
                $crons[time() + $delay + $n][$hook][md5(serialize($args))] =
                    ['schedule' => false, 'args' => $args];
            }
            ksort($crons);
            _set_cron_array($crons);""",
            [events, delay],
        )

    def fired(self, hook=None):
        """Every firing of a `probe_…` hook so far, recorded as it began."""
        log = self.path / "wp-content/fired.jsonl"
        lines = log.read_bytes().split(b"\n")[:-1] if log.exists() else []
        return [
            Firing(**{**row, "serialized": base64.b64decode(row["serialized"])})
            for row in map(json.loads, lines)
            if hook in (None, row["hook"])
        ]

    def open_gate(self):
        """Let every `probe_wait` job end."""
        (self.path / "wp-content/gate").touch()

    def sql(self, query, params=None, **options):
        """As the administrator, in this site's database."""
        return self.mariadb.sql(query, params, self.database, **options)

    def options_table(self, blog=1):
        return f"{self.prefix}options" if blog == 1 else f"{self.prefix}{blog}_options"

    def option(self, name, blog=1):
        """The row's bytes as PHP's connection gets them, or None."""
        query = f"SELECT option_value FROM {self.options_table(blog)} WHERE option_name = %s"
        rows = self.sql(query, [name], **self._raw)
        return rows[0][0] if rows else None

    def set_option(self, name, value, autoload="yes", blog=1):
        """Store bytes as PHP's connection would; None deletes the row."""
        table = self.options_table(blog)
        if value is None:
            self.sql(f"DELETE FROM {table} WHERE option_name = %s", [name])
            return
        self.sql(
            f"INSERT INTO {table} (option_name, option_value, autoload)"
            f" VALUES (%s, CONVERT(FROM_BASE64(%s) USING {self._raw['charset']}), %s)"
            " ON DUPLICATE KEY UPDATE option_value = VALUES(option_value)",
            [
                name,
                base64.b64encode(value.encode() if isinstance(value, str) else value).decode(),
                autoload,
            ],
        )

    def serve(self, fpm=False, **options):
        """Answer at `url` until the site or the returned server closes. See `FpmServer`."""
        if self.login:  # It is served already, and its address must stay.
            return self._server
        if self._server:
            self._server.close()
        server = (FpmServer if fpm else BuiltInServer)(self.path, self.port, **options)
        self._server = self.cleanup.enter_context(server)
        return server

    @property
    def _is_plain(self):
        """Whether no plugin has a say in scheduling, so that a quarter of WordPress is enough."""
        content = self.path / "wp-content"
        files = {file.stem for file in (*content.glob("*.php"), *content.glob("*plugins/*"))}
        return files <= {"probe", "cronloupe-companion"}

    @property
    def _raw(self):
        charset = "utf8mb4" if self.charset in ("utf8", "", None) else self.charset
        return {"charset": charset, "use_unicode": False}

    def _drop(self):
        # A test may have stopped the server, or left a transaction open.
        if not accepts(self.mariadb.socket):
            return
        with contextlib.suppress(pymysql.OperationalError):
            self.mariadb.sql(f"DROP USER IF EXISTS {self.user}")
            self.mariadb.disconnect(self.user)
            patience = "SET lock_wait_timeout = 5"
            self.mariadb.sql(f"DROP DATABASE {self.database}", init_command=patience)
