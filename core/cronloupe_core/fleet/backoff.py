"""How soon a site that has failed is asked again."""

from cronloupe_core.base.errors import AccessDenied, Cancelled
from cronloupe_core.base.profile import Profile

_REFUSED_SECONDS = 15 * 60
_PROMPT_TRIES = 3
_LONGEST_BACKOFF = 30


def gentle(interval: float, profile: Profile) -> float:
    """Over HTTPS each refresh loads WordPress, which costs the site as much as a page view."""
    return max(3 * interval, 15) if profile.wordpress_user and interval < 60 else interval


def is_refusal(error: Exception | None) -> bool:
    """Repeating a refused login gets an address banned."""
    return isinstance(error, AccessDenied | Cancelled)


def next_delay(interval: float, error: Exception | None, failures: int) -> float:
    """`failures` counts those in a row, of which `error` is the last."""
    if is_refusal(error):
        return max(interval, _REFUSED_SECONDS)
    doublings = min(max(failures - _PROMPT_TRIES, 0), 16)
    return max(interval, min(interval * 2.0**doublings, _LONGEST_BACKOFF))
