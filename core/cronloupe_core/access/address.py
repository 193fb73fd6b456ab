"""The address of a site, from its profile and its options."""

from collections.abc import Callable

from cronloupe_core.access.interfaces import Options
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import to_text
from cronloupe_core.model.address import AddressPair, SiteAddress, choose_address


class AddressFinder:
    def __init__(self, profile: Profile, options: Callable[[], Options]) -> None:
        self._profile, self._options = profile, options
        self._configured = ""

    def shown(self, siteurl: str) -> str:
        """The best that is known without asking the site."""
        return self._configured or self._profile.url or siteurl

    def find(self, progress: Progress | None = None) -> SiteAddress:
        """Where a request for wp-cron.php goes."""
        return choose_address(self._profile.url, self._stored(), None)

    def _stored(self) -> AddressPair:
        rows = self._options().read("siteurl", "home")
        return AddressPair(**{name: to_text(row.value).strip() for name, row in rows.items()})
