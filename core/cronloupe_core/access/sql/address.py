"""Finds the address that a site's WordPress really uses, which wp-config.php may set."""

import posixpath
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from cronloupe_core.access.address import AddressFinder
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.address import AddressPair, SiteAddress, choose_address

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.script import BridgeTarget, PipedBridge

_CONSTANTS = ("WP_SITEURL", "WP_HOME")
_MADE_UP_HOST = "cronloupe.invalid"


class ConfigAddressFinder(AddressFinder):
    last_siteurl = ""  # As a snapshot found it.

    def __init__(self, access: SiteAccess, link: Link) -> None:
        super().__init__(access.profile, lambda: access.options)
        self._access, self._link = access, link

    def find(self, progress: Progress | None = None) -> SiteAddress:
        """Asked anew each time: wp-config.php can change."""
        stored, bridge = self._stored(), cast("PipedBridge | None", self._access.bridge)
        constants = None
        if bridge and self._access.install.network_prefix is not None:
            constants = AddressPair()  # A network ignores them.
        elif bridge and bridge.session and bridge.session.addresses == ["", ""]:
            constants = AddressPair()
        elif bridge:
            try:
                constants = self._fixed_constants(bridge.target, stored, progress)
            except Cancelled:
                raise
            except CronloupeError:
                with suppress(CronloupeError):
                    constants = self._from_source()
        return self._choose(stored, constants)

    def guess_for_bridge(self) -> tuple[str, bool]:
        siteurl = self.last_siteurl or self._stored().siteurl
        if self._access.install.network_prefix is not None:
            return siteurl, False  # A network knows its sites only by these.
        return self._profile.url or siteurl, True

    def for_bridge(self, siteurl: str, home: str) -> str:
        return self._choose(self._stored(), AddressPair(siteurl, home)).url

    def _choose(self, stored: AddressPair, constants: AddressPair | None) -> SiteAddress:
        entered = self._profile.url
        address = choose_address(entered, stored, constants)
        self._configured = "" if address.url in (entered, stored.siteurl) else address.url
        return address

    def _fixed_constants(
        self, target: "BridgeTarget", stored: AddressPair, progress: Progress | None
    ) -> AddressPair | None:
        """None where they only repeat the host that was asked for."""
        found = self._from_php(target, self._profile.url or stored.siteurl, progress)
        if found != AddressPair():
            echo = self._from_php(target, f"http://{_MADE_UP_HOST}", progress)
            if _MADE_UP_HOST in (echo.siteurl or echo.home):
                return None
        return found

    def _from_php(self, target: "BridgeTarget", url: str, progress: Progress | None) -> AddressPair:
        from cronloupe_core.access.bridge.script import Load, PipedBridge

        bridge = PipedBridge(self._link.shell, replace(target, url=url))
        return AddressPair(*bridge.call("address", None, Load.CACHE, progress))

    def _from_source(self) -> AddressPair | None:
        """For a machine whose PHP cannot be used."""
        from cronloupe_core.access.transport.site_machine import SiteMachine
        from cronloupe_core.php.config import read_config

        machine = SiteMachine(self._link.shell)
        folder = machine.real_path(self._profile.path)
        for place in (folder, posixpath.dirname(folder)):
            file = f"{place}/wp-config.php"
            if (source := machine.read(file)) is not None:
                config = read_config(source, file, machine, folder)
                if config.syntax_error or any(map(config.depends_on, _CONSTANTS)):
                    return None
                return AddressPair(*(config.text(name) or "" for name in _CONSTANTS))
        return None
