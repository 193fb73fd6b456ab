"""How a trial ends. It returns what it saw, or raises."""

from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.base.errors import CronloupeError


class TrialStatus(StrEnum):
    OK = "ok"
    ABSENT = "absent"
    FAILED = "failed"


@dataclass(frozen=True)
class TrialResult:
    part: str
    status: TrialStatus
    detail: str


class Absent(Exception):
    """The computer lacks something that Cronloupe can do without."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise CronloupeError(otherwise)
