"""How Healthchecks, Better Stack, Uptime Kuma and Cronitor are told of a job's outcome."""

import re
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

_CHECK = r"/(?:[0-9a-f-]{36}|[\w-]{22}/[\w-]+)"
# Healthchecks and Better Stack take a signal or an exit code after the check's own path.
_SIGNAL = r"(?:/(?:start|fail|log|\d+))?"


def ping_urls(pasted: str) -> tuple[str, str]:
    """Returns where a success goes, and a failure. Any of a known check's URLs may be pasted.

    An unknown service has no URL for a failure, and notices only the missing ping.
    """
    url = urlsplit(pasted.strip())
    host, path = url.hostname or "", url.path.rstrip("/")
    check = _CHECK if host == "hc-ping.com" else rf".*/ping{_CHECK}|/api/v1/heartbeat/\w+"
    if re.fullmatch(r"([\w-]+\.)?cronitor\.(link|io)", host):
        # Without an API key the state is in the path. A ping without a state completes no job.
        if found := re.fullmatch(r"(/\w+)(?:/(?:run|complete|fail|ok|tick))?", path):
            return _at(url, f"{found[1]}/complete"), _at(url, f"{found[1]}/fail")
        return _asking(url, state="complete"), _asking(url, state="fail")
    if found := re.fullmatch(f"({check}){_SIGNAL}", path):
        return _at(url, found[1]), _at(url, f"{found[1]}/fail")
    if re.search(r"/api/push/[\w-]+$", path):
        return _asking(url, status="up", msg="OK"), _asking(url, status="down", msg="Failed")
    return pasted.strip(), ""


def _at(url: SplitResult, path: str) -> str:
    return url._replace(path=path).geturl()


def _asking(url: SplitResult, **wanted: str) -> str:
    others = [pair for pair in parse_qsl(url.query) if pair[0] not in wanted]
    return url._replace(query=urlencode([*wanted.items(), *others])).geturl()
