"""httpx finds the proxy of Windows and macOS, but not their lists of hosts that go past it."""

import urllib.request

from cronloupe_core.access.transport.tls import is_loopback


def may_use_proxy(host: str) -> bool:
    """The variables come before the system's settings, and httpx judges NO_PROXY itself."""
    if urllib.request.getproxies_environment():
        return True
    # As in a browser: to a proxy, this computer's own address means another machine.
    return not (
        is_loopback(host) or host.endswith(".localhost") or urllib.request.proxy_bypass(host)
    )
