import pytest

from cronloupe_core.access.bridge.script import BridgeTarget, PipedBridge
from cronloupe_core.access.transport.shell import LocalShell


@pytest.fixture
def bridge_to():
    def make(site, load_seconds=60, **overrides):
        target = {
            "path": str(site.path),
            "url": site.url,
            "database": site.database,
            "options_table": site.options_table(),
            **overrides,
        }
        return PipedBridge(LocalShell(), BridgeTarget(**target), load_seconds)

    return make
