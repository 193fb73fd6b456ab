"""The sites that a network lists, and which of them an address means."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable


@dataclass(frozen=True)
class Blog:
    id: int
    network_id: int
    domain: str
    path: str
    flags: tuple[str, ...] = ()  # WordPress turns visitors away from a site that has any.
    is_main: bool = False

    @property
    def address(self) -> str:
        return f"{self.domain}{self.path}".rstrip("/")


def main_blog(blogs: Sequence[Blog]) -> Blog:
    return min(blogs, key=lambda blog: (not blog.is_main, blog.network_id, blog.id))


def blog_at(blogs: Sequence[Blog], url: str) -> Blog:
    """By WordPress's rules, except that a mistyped path is refused.

    WordPress takes an unknown path for a page of the site above it. Here that would send a change
    to the wrong site.
    """
    try:
        parts = urlsplit(url.strip() if "://" in url else f"//{url.strip()}")
    except ValueError:
        raise InvalidInput(f"'{printable(url)}' is not an address.") from None
    domain = parts.netloc.lower()
    path = parts.path.lower().partition("/wp-admin/")[0].removesuffix("/wp-admin").rstrip("/")
    plain = domain.removesuffix(":80").removesuffix(":443")
    for host in (domain, plain, plain.removeprefix("www.")):
        for blog in blogs:
            if blog.address.lower() == host + path:
                return blog
    import difflib

    close = difflib.get_close_matches(plain + path, [blog.address for blog in blogs], 1)
    hint = f"Did you mean {close[0]}?" if close else f"The main site is {main_blog(blogs).address}."
    raise InvalidInput(printable(f"Site '{url}' not found in this network. {hint}"))
