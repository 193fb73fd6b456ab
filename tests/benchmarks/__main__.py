"""python -m tests.benchmarks [SECTION...] prints the tables of docs/performance.md."""

import argparse
import compileall
import importlib
import os
import random
import tempfile

from tests.benchmarks.measure import HEADER
from tests.lab import Lab

SECTIONS = (
    "window",
    "command_line",
    "slow_jobs",
    "slow_link",
    "ssh",
    "https",
    "real_site",
    "locks_and_queue",
    "health",
    "fleet",
    "companion",
)

parser = argparse.ArgumentParser("python -m tests.benchmarks")
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
arguments = parser.parse_args()

# As an installer leaves it.
for folder in ("core", "gui"):
    compileall.compile_dir(folder, quiet=1)
print(f"Seed {arguments.seed}")
for section in arguments.sections or SECTIONS:
    with tempfile.TemporaryDirectory() as home, Lab() as lab:
        os.environ["CRONLOUPE_HOME"] = home
        print(f"\n## {section}\n\n{HEADER}", flush=True)
        for figure in importlib.import_module(f"tests.benchmarks.{section}").figures(
            lab, arguments.seed
        ):
            print(figure.line(), flush=True)
