"""What the companion keeps for a network's other sites."""

from contextlib import suppress

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import NotWordPress
from cronloupe_core.model.settings import OWN_SCHEDULES_OPTION, Settings


def schedules_elsewhere(access: SiteAccess) -> list[str]:
    """As in "fast on example.org/two"."""
    install, names = access.install, []
    if install.network_prefix is None:
        return []
    network = access.network()
    for blog in network.blogs():
        with suppress(NotWordPress):
            if blog.id != install.blog_id:
                rows = network.member(access.profile, blog).options.read(OWN_SCHEDULES_OPTION)
                found = Settings(rows.values()).array(OWN_SCHEDULES_OPTION)
                names += [f"{name} on {blog.address}" for name in found]
    return names
