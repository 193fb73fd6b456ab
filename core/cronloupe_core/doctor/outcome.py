"""How a trial ends. It returns what it saw, or raises."""

from dataclasses import dataclass
from enum import StrEnum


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


class Broken(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)
