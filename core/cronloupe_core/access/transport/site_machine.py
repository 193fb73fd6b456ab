"""The machine that a site's wp-config.php lives on."""

import os
from collections.abc import Mapping
from functools import cached_property

from cronloupe_core.access.transport.shell import Shell
from cronloupe_core.base.text import to_text

USUAL_SOCKETS = (
    "/run/mysqld/mysqld.sock",
    "/var/run/mysqld/mysqld.sock",
    "/var/lib/mysql/mysql.sock",
    "/tmp/mysql.sock",
)
_ASK_SOCKET = (
    'echo PHP_EOL, ini_get("mysqli.default_socket") ?: ini_get("pdo_mysql.default_socket");'
)


class SiteMachine:
    """What a configuration may look at, read through a shell."""

    def __init__(self, shell: Shell, php_command: str = "php") -> None:
        self.shell = shell
        self.php_command = php_command

    def read(self, path: str) -> bytes | None:
        return self.shell.read_file(path)

    def exists(self, path: str) -> bool:
        return bool(self.shell.existing([path]))

    def real_path(self, path: str) -> str:
        return self.shell.absolute(path)

    def variable(self, name: str) -> str | None:
        return self._environment.get(name)

    @cached_property
    def _environment(self) -> Mapping[str, str]:
        if not self.shell.remote:
            return {k: v for k, v in os.environ.items() if not k.startswith("CRONLOUPE_")}
        entries = to_text(self.shell.run(["env", "-0"]).stdout).split("\0")
        return {name: value for name, _, value in (entry.partition("=") for entry in entries)}

    @cached_property
    def default_socket(self) -> str:
        """Where PHP connects when DB_HOST is `localhost`."""
        done = self.shell.run([*self.shell.split(self.php_command), "-r", _ASK_SOCKET], timeout=10)
        stated = to_text(done.stdout).rpartition("\n")[2] if done.status == 0 else ""
        candidates = [stated] if stated.startswith("/") else USUAL_SOCKETS
        return next(iter(self.shell.existing(candidates)), "")
