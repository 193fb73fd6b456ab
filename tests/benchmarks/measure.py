"""Timing, and the table that the figures are printed in."""

import statistics
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    job: str
    ours: float | str  # Seconds, or a text with its own unit.
    peer: float | None = None

    def line(self):
        ratio = f"{self.peer / self.ours:.1f}×" if self.peer else ""
        return f"| {self.job} | {_time(self.ours)} | {_time(self.peer)} | {ratio} |"


HEADER = "| Job | Cronloupe | Peer | Faster by |\n|---|--:|--:|--:|"


def _time(seconds):
    if not isinstance(seconds, float):
        return seconds or ""
    return f"{1000 * seconds:,.0f} ms" if seconds < 1 else f"{seconds:,.2f} s"


def median(job, before=lambda: None, repeats=5, budget=20):
    """Of up to `repeats` runs: fewer where they would take more than `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) + max(times, default=0) < budget:
        before()
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)
