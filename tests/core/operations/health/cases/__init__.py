"""The table of `test_diagnosis.py`. Every module in this folder adds its cases to it."""

from collections.abc import Callable
from dataclasses import dataclass, field

DATABASE, BRIDGE, BOTH = ("database",), ("bridge",), ("database", "bridge")
FAULTS, HEALTHY = [], []


@dataclass
class Case:
    plant: Callable
    ways: tuple
    site: dict  # Options of `make_wordpress`.
    finding: str = ""
    says: tuple = ()  # Words that the finding's message must have.
    fields: dict = field(default_factory=dict)  # Its other attributes, such as `hooks`.
    outlasts_cure: bool = False


def fault(finding, ways=DATABASE, says=(), site=None, lasts=False, **fields):
    """Marks a generator that takes a `Patient`, plants the fault and yields.

    It is sent the finding, after that finding's fix was applied. It then mends by hand what has no
    fix, and asserts that WordPress works again. After that the site must have no problem left,
    unless it `lasts`. A fix that only runs the job again is not applied.
    """
    return lambda plant: FAULTS.append(Case(plant, ways, site or {}, finding, says, fields, lasts))


def healthy(ways=BOTH, site=None):
    """Marks a function that takes a `Patient` and sets up a site that must give no finding.

    It may yield, to clean up after the check.
    """
    return lambda plant: HEALTHY.append(Case(plant, ways, site or {}))
