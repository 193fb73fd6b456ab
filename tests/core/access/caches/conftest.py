from types import SimpleNamespace

import pytest


@pytest.fixture
def connect(open_site):
    """`way` is "redis" for a direct connection, or "bridge"."""

    def open_cached(wordpress, way, **overrides):
        if way == "redis":
            overrides.setdefault("object_cache", wordpress.cache.url)
        else:
            overrides.setdefault("path", str(wordpress.path))
        return open_site(wordpress, **overrides)

    return open_cached


WAYS = {
    "Redis directly": ("redis", "redis", {}),
    "Redis with igbinary and a salt": (
        "redis",
        "redis",
        {"WP_REDIS_IGBINARY": True, "WP_REDIS_PREFIX": "shop[*]:"},
    ),
    "Redis through the bridge": ("redis", "bridge", {}),
    "Memcached through the bridge": ("memcached", "bridge", {}),
}


@pytest.fixture(params=WAYS)
def cached(request, make_wordpress, connect):
    """A site whose cache is filled, in each way that it can be reached."""
    kind, way, constants = WAYS[request.param]
    wordpress = make_wordpress(object_cache=kind, constants=constants)
    wordpress.php("return 1;")
    return SimpleNamespace(
        kind=kind, wordpress=wordpress, connect=lambda **more: connect(wordpress, way, **more)
    )
