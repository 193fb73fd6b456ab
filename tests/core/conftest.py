import pytest

from cronloupe_core.site import Site


@pytest.fixture
def open_site(closing):
    """As WordPress's own database user, so that other tests' connections do not blind it."""

    def open_site(wordpress, **overrides):
        profile = wordpress.profile(**{"is_wordpress_user": True, **overrides})
        return closing(Site(profile, wordpress.secrets))

    return open_site


@pytest.fixture
def site(open_site, wordpress):
    return open_site(wordpress)
