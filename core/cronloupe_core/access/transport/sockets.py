"""Direct connections, with failures in words."""

import socket
import sys

from cronloupe_core.access.transport.ddev import published_address
from cronloupe_core.access.transport.failures import local_network_advice
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.profile import host_and_port

CONNECT_SECONDS = 8


def connect(host: str, port: int | None, seconds: float = 0) -> socket.socket:
    """Connect to a TCP port or, without one, to the Unix socket at the path `host`."""
    where, seconds = host_and_port(host, port), seconds or CONNECT_SECONDS
    try:
        return _unix(host) if port is None else _tcp(*published_address(host, port), seconds)
    except (socket.gaierror, UnicodeError) as error:
        raise Unreachable(
            f"The host name {host} was not found. Check its spelling, and your network or VPN."
        ) from error
    except TimeoutError as error:
        raise Unreachable(
            f"{where} did not answer within {seconds} seconds. A firewall may be in the "
            "way: check the address, and whether it needs a VPN or an SSH tunnel."
        ) from error
    except OSError as error:
        raise Unreachable(
            f"Cannot connect to {where}: {error.strerror or error}. {local_network_advice(error)}"
            "Check the address, and that the server is running."
        ) from error


def _tcp(host: str, port: int, seconds: float) -> socket.socket:
    addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[:4]
    for index, (*_, target) in enumerate(addresses, 1):
        try:
            # The addresses share the time: `create_connection` would give each all of it.
            sock = socket.create_connection((str(target[0]), port), seconds / len(addresses))
            break
        except OSError:
            if index == len(addresses):
                raise
    sock.settimeout(CONNECT_SECONDS)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return sock


def _unix(path: str) -> socket.socket:
    if sys.platform == "win32":
        raise Unreachable("Windows has no Unix sockets. Give a host and a port instead.")
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.settimeout(CONNECT_SECONDS)
        sock.connect(path)
    except OSError:
        sock.close()
        raise
    return sock
