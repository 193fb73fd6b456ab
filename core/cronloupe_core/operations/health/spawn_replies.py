"""What the reply to a request for wp-cron.php shows, and what to do about it."""

import re
from http.client import responses

from cronloupe_core.access.bridge.queries import SpawnReply
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.health.system_cron import SpawnTest

_ALLOW = "Allow the server's own address there."
# By the words of curl, or of PHP's streams where WordPress has no curl.
_ERRORS = {
    r"not resolve|getaddrinfo": "The server's DNS does not know the site's name. Add a hosts entry "
    "for it on the server.",
    r"to connect|refused|unreachable": "The server cannot reach its own site, as often in "
    "containers and behind NAT. Check that the site is up, and where its name leads on the server.",
    r"SSL|TLS|certificate|crypto": "The server gets to the site, but TLS fails. Correct the "
    "certificate or the protocol that the error names, or the WordPress Address's scheme and port.",
    r"timed out": "The site gave no answer in time. It may be overloaded, or a firewall may drop "
    "the request.",
}
_OTHER_ERROR = "The request failed on the server, or a plugin blocked it."


def refusal_in(reply: SpawnReply) -> SpawnTest | None:
    """Returns None for an empty 200, which does not yet show that WordPress loaded."""
    if reply.status is None:
        error = shown(reply.error, 500)
        causes = (cause for words, cause in _ERRORS.items() if re.search(words, error))
        cause = reply.cause or next(causes, _OTHER_ERROR)
        is_tls = "TLS" in cause
        message = f"WP-Cron spawn failed with error: {error}"
        return SpawnTest(False, message, cause, rules_out_curl=is_tls)
    if reply.status == 200 and not reply.is_page:
        return None
    if reply.status == 200:
        message = "WP-Cron spawn returned a web page, where wp-cron.php returns nothing."
    else:
        phrase = responses.get(reply.status, "")
        message = f"WP-Cron spawn returned HTTP status code: {reply.status} {phrase}".rstrip()
    # curl follows a redirect to the same file at another address.
    is_moved = reply.location.partition("?")[0].endswith("/wp-cron.php")
    return SpawnTest(False, message, _cause(reply, is_moved), rules_out_curl=not is_moved)


def _cause(reply: SpawnReply, is_moved: bool) -> str:
    status = reply.status or 0
    if status == 200:
        return "A plugin, a page cache or a firewall may answer in its place. Exempt wp-cron.php."
    if 300 <= status < 400:
        way_out = "Exempt wp-cron.php in the plugin or server rule that redirects it."
        if is_moved:
            way_out = "Correct the WordPress Address in Settings > General."
        return f"It redirects to {target_of(reply)}, which WordPress does not follow. {way_out}"
    if status == 401:
        return f"The site asks for a login, as under basic authentication. {_ALLOW}"
    if status in (403, 406, 429):
        return f"The request is refused, usually by a firewall or security plugin. {_ALLOW}"
    if status in (404, 410):
        return "wp-cron.php is missing or hidden, or the site's name leads to another server."
    if status == 503:
        return "The site is in maintenance mode or overloaded, or a firewall challenges it."
    if status >= 500:
        return "PHP failed or gave no answer. Look in its error log."
    return "Something turns the request down. Look in the web server's log."


def target_of(reply: SpawnReply) -> str:
    return shown(reply.location.partition("?")[0]) or "another address"


def shown(text: str, most: int = 200) -> str:
    return printable(masked_text(text)[:most])
