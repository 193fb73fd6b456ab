"""Reads a whole network once, and prints the seconds. It runs on the first release too."""

import json
import os
import sys
import time
from importlib import import_module

from cronloupe_core.site import Site

try:
    Profile = import_module("cronloupe_core.base.profile").Profile
    Network = import_module("cronloupe_core.fleet.network").Network
except ImportError:
    Profile = import_module("cronloupe_core.profile").Profile
    Network = import_module("cronloupe_core.network.sites").Network


def read():
    started = time.perf_counter()
    with Site(Profile(**json.loads(sys.argv[1])), lambda _: os.environ["PASSWORD"]) as site:
        network = Network(site)
        answers = network.snapshots(network.members())
        assert sum(bool(each.value.events) for each in answers) == int(sys.argv[2])
    return time.perf_counter() - started


read()  # This one imports what is imported on first use.
print(read())
