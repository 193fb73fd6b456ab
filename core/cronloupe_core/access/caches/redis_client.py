"""A Redis client whose sockets come from the site's link, so it works through SSH too."""

import re
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import redis

from cronloupe_core.access.caches.cache import CacheOutOfReach
from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.errors import InvalidInput, Unreachable
from cronloupe_core.base.profile import Secret, Secrets, host_and_port
from cronloupe_core.base.text import printable, to_bytes

REPLY_SECONDS = 10

T = TypeVar("T")


@dataclass(frozen=True)
class RedisAddress:
    host: str  # A socket's path, where there is no port.
    port: int | None
    database: int
    user: str
    tls: bool
    ca_file: str
    salt: str | None  # WP_REDIS_PREFIX. None: find it.

    @classmethod
    def parse(cls, url: str) -> "RedisAddress":
        try:
            parts = urlsplit(url)
            query = dict(parse_qsl(parts.query, keep_blank_values=True))
            is_socket = parts.scheme == "unix"
            number = query.get("db") or ("" if is_socket else parts.path.strip("/"))
            return cls(
                unquote(parts.path) if is_socket else parts.hostname or "localhost",
                None if is_socket else parts.port or 6379,
                int(number or 0),
                unquote(parts.username or ""),
                parts.scheme == "rediss",
                query.get("tls-ca", ""),
                query.get("prefix"),
            )
        except ValueError as error:
            raise InvalidInput(
                "Give the object cache as redis://host:port/0, with numbers for the port and the"
                " database."
            ) from error

    def __str__(self) -> str:
        return printable(host_and_port(self.host, self.port))


class RedisClient:
    def __init__(self, address: RedisAddress, link: Link, secrets: Secrets) -> None:
        self.address = address
        self._link = link
        self._secrets = secrets
        self._password: str | None = None
        self._redis = self._new_client()

    def do(self, work: Callable[[Any], T]) -> T:
        """Call `work` with redis-py's client. The password is asked for once Redis wants one."""
        try:
            return work(self._redis)
        except redis.AuthenticationError as error:
            if self._password is None:
                self._log_in()
                return self.do(work)
            self._password = None
            self._reopen()
            self._secrets.forget(Secret.REDIS)
            raise CacheOutOfReach(
                f"Redis at {self.address} turned down the password or the user."
                " Enter the WP_REDIS_PASSWORD of wp-config.php."
            ) from error
        except (redis.RedisError, Unreachable) as error:
            self.close()
            reason = printable(re.sub(r"\s+", " ", str(error))[:300]).rstrip(".")
            raise CacheOutOfReach(f"Cannot use Redis at {self.address}. {reason}.") from error

    def close(self) -> None:
        self._redis.connection_pool.disconnect()

    def _log_in(self) -> None:
        self._password = self._secrets(Secret.REDIS) or None
        if self._password is None:
            raise CacheOutOfReach(
                f"Redis at {self.address} wants a password. Save it with the site, or set"
                " CRONLOUPE_REDIS_PASSWORD."
            )
        self._reopen()

    def _reopen(self) -> None:
        self.close()
        self._redis = self._new_client()

    def _new_client(self) -> Any:
        address, link = self.address, self._link

        class Linked(redis.Connection):
            def _connect(self) -> socket.socket:
                sock = link.open_socket(address.host, address.port)
                sock.settimeout(REPLY_SECONDS)
                return _secured(sock, address) if address.tls else sock

        pool = redis.ConnectionPool(
            connection_class=Linked,
            host=address.host,
            port=address.port or 0,
            db=address.database,
            username=address.user if self._password and address.user else None,
            password=to_bytes(self._password) if self._password else None,
            socket_timeout=REPLY_SECONDS,
            protocol=2,
        )
        return redis.Redis(connection_pool=pool)


def _secured(sock: socket.socket, address: RedisAddress) -> socket.socket:
    from cronloupe_core.access.transport.tls import verifying_context

    with sock:
        return verifying_context(address.ca_file).wrap_socket(sock, server_hostname=address.host)
