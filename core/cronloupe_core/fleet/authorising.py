"""Getting an application password from WordPress's own authorisation page, and giving it back."""

import secrets as random
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from cronloupe_core.access.https.discovery import NeedsHttpLogin, SiteIndex, read_index
from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.progress import Progress

__all__ = ["NeedsHttpLogin", "SiteIndex", "read_index"]

STILL_VALID = "Its application password stays valid until you revoke it under Users > Profile."
# By this the companion knows whom to let return to this computer.
APP_ID = "6b1f0c7e-52a4-4d39-9c8e-0c70f1a9e3d2"
_LOOK_AGAIN_SECONDS = 4
_PAGE = (
    '<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">'
    '<title>Cronloupe</title><body style="font: 16px system-ui; text-align: center; margin: 20vh">'
    "<h2>{}</h2><p>You can close this tab, and go back to Cronloupe.</p>"
    '<script>history.replaceState(null, "", "/")</script>'
)


@dataclass(frozen=True)
class WordPressLogin:
    user: str
    password: str = field(repr=False)


def upload_page(site: SiteIndex) -> str:
    """On a network, WordPress leads on to the network's own."""
    return f"{site.admin_url}/plugin-install.php?tab=upload"


def authorisation_page(site: SiteIndex, return_to: str = "") -> str:
    """Without `return_to`, the page shows the password, to be copied."""
    # Before 6.7, WordPress refuses a name that one of the user's passwords already has.
    name = f"Cronloupe on {socket.gethostname().partition('.')[0]} ({random.token_hex(3)})"
    query = {"app_name": name, "app_id": APP_ID}
    query |= {"success_url": return_to} if return_to else {}
    return f"{site.admin_url}/authorize-application.php?{urlencode(query)}"


def wait_for_companion(profile: Profile, secrets: Secrets, progress: Progress) -> SiteIndex:
    """A site is in maintenance mode, or fails, for a moment while it installs a plugin."""
    while progress.pause(_LOOK_AGAIN_SECONDS):
        try:
            if (site := read_index(profile, secrets)).has_routes:
                return site
        except CronloupeError:
            progress.pause(2 * _LOOK_AGAIN_SECONDS)
    raise Cancelled("Cancelled.")


class _LoopbackServer(ThreadingHTTPServer):
    allow_reuse_address = False  # On Windows it would let another program take the port over.

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # Without HTTPServer's look-up of its own name.


class LoginReceiver:
    """Listens on this computer alone, at an address that only the opened page was told."""

    def __init__(self) -> None:
        path, answers = f"/{random.token_urlsafe(24)}", list[WordPressLogin | None]()
        self._answers = answers

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                address = urlsplit(self.path)
                if answers or not random.compare_digest(address.path.encode(), path.encode()):
                    self.send_error(404)
                    return
                query = dict(parse_qsl(address.query))
                user, password = query.get("user_login"), query.get("password")
                login = WordPressLogin(user, password) if user and password else None
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(_PAGE.format("Approved" if login else "Not approved").encode())
                answers.append(login)

            def log_message(self, *_: object, **__: object) -> None:
                """The address holds the password."""

        self._server = _LoopbackServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}{path}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def wait(self, progress: Progress) -> WordPressLogin | None:
        """None if the user has declined."""
        while not self._answers:
            progress.pause(0.05)
            progress.check()
        return self._answers[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def revoke_password(profile: Profile, secrets: Secrets) -> None:
    from cronloupe_core.access.https.access import HttpsAccess

    access = HttpsAccess(profile, secrets)
    try:
        if not access.revoke_password():
            raise CronloupeError("WordPress did not revoke it.")
    except CronloupeError as error:
        raise CronloupeError(f"{error} {STILL_VALID}") from error
    finally:
        access.close()
