"""WP Crontrol's PHP and URL events. The plugin executes one only if its hash is the site's own."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.arguments import plain_args
from cronloupe_core.model.cron.event import Event
from cronloupe_core.php.values import encode

PHP_HOOK = "crontrol_cron_job"
NO_PHP_OVER_HTTPS = (
    "A PHP event runs code, which the companion never takes over HTTPS. Add it in WP Crontrol, or"
    " connect with the site's folder."
)
URL_HOOK = "crontrol_url_cron_job"
METHODS = ("GET", "POST", "HEAD", "DELETE")
MAX_CHARS = 1_000_000


@dataclass(frozen=True)
class CrontrolJob:
    """What such an event does."""

    hook: str
    content: str  # The code, or the URL.
    name: str = ""
    method: str = "GET"
    hash: str = ""

    @property
    def title(self) -> str:
        kind = "PHP" if self.hook == PHP_HOOK else "URL"
        return printable(f"{kind} event: {self.name}" if self.name else f"{kind} event")

    @property
    def action(self) -> str:
        """The whole code or request. It must be made printable before it is shown."""
        return self.content if self.hook == PHP_HOOK else f"{self.method} {self.content}"

    @property
    def signed_texts(self) -> list[str]:
        """The texts whose hash the plugin accepts. All of its versions accept the first."""
        prefixed = [f"crontrol-url|{self.content}"] if self.hook == URL_HOOK else []
        return [self.content, *prefixed]

    def arguments(self, signature: str) -> bytes:
        action = (
            {"code": self.content}
            if self.hook == PHP_HOOK
            else {"url": self.content, "method": self.method}
        )
        return encode([{**action, "name": self.name, "hash": signature}])


def job_of(event: Event) -> CrontrolJob | None:
    if event.hook not in (PHP_HOOK, URL_HOOK):
        return None
    args = plain_args(event.args)
    # Before 1.16.2 the fields stood at the top, with no hash.
    fields = args[0] if isinstance(args, list) and args else args
    key = "code" if event.hook == PHP_HOOK else "url"
    if not isinstance(fields, dict) or not isinstance(fields.get(key), str):
        return None
    name, method, signature = (str(fields.get(key) or "") for key in ("name", "method", "hash"))
    return CrontrolJob(
        event.hook, fields[key], name, method or "GET", "" if fields is args else signature
    )


def php_job(code: str, name: str = "") -> CrontrolJob:
    """The plugin hands the code to eval, which takes no opening tag."""
    code = code.lstrip("\ufeff").strip().removeprefix("<?php").strip()
    if not code:
        raise InvalidInput("The PHP code is empty.")
    if len(code) > MAX_CHARS:
        raise InvalidInput(f"The PHP code is longer than the limit of {MAX_CHARS:,} characters.")
    return CrontrolJob(PHP_HOOK, code, name.strip())


def url_job(url: str, method: str = "GET", name: str = "") -> CrontrolJob:
    url, method = url.strip(), method.strip().upper()
    try:
        parts = urlsplit(url)
        is_web_address = parts.scheme in ("http", "https") and bool(parts.hostname)
    except ValueError:
        is_web_address = False
    if not is_web_address or not url.isprintable() or " " in url:
        raise InvalidInput("The URL must start with http:// or https://, and hold no spaces.")
    if method not in METHODS:
        raise InvalidInput(f"The method must be one of {', '.join(METHODS)}.")
    return CrontrolJob(URL_HOOK, url, name.strip(), method)
