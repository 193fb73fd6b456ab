"""The debug log: what was asked of which machine, and how long it took.

Log names, addresses and counts. Never a value from a site, a command's arguments, a URL's query
or an error's message: each can hold a secret.
"""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from cronloupe_core import __version__
from cronloupe_core.base.text import printable

log = logging.getLogger("cronloupe")
# Whatever the root logger's level, debugging is off until it is switched on here.
log.setLevel(logging.WARNING)
# As WP-CLI's --debug=cron. It shows jobs' arguments, masked, so it is no part of the log above.
cron_log = logging.getLogger("cronloupe-cron")
cron_log.setLevel(logging.WARNING)


class LogFormatter(logging.Formatter):
    """A debug record is one line that cannot steer a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return printable(text) if record.levelno == logging.DEBUG else text


def set_debugging(is_on: bool) -> None:
    import platform

    log.setLevel(logging.DEBUG if is_on else logging.WARNING)
    log.debug("Cronloupe %s, Python %s, %s", __version__, platform.python_version(), sys.platform)


@contextmanager
def debugging_to_stderr() -> Iterator[None]:
    with _to_stderr(log, "Debug: %(asctime)s %(message)s"):
        set_debugging(True)
        yield


def cron_log_to_stderr() -> AbstractContextManager[None]:
    return _to_stderr(cron_log, "Debug: %(message)s")


@contextmanager
def _to_stderr(logger: logging.Logger, layout: str) -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(layout))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(logging.WARNING)
        logger.removeHandler(handler)


@contextmanager
def timed(step: str, *values: object) -> Iterator[None]:
    """Log a step when it ends, with its time and the kind of error that ended it."""
    began, outcome = time.perf_counter(), "done"
    try:
        yield
    except BaseException as error:
        outcome = type(error).__name__
        raise
    finally:
        log.debug(
            step + ": %s after %.1f ms", *values, outcome, 1000 * (time.perf_counter() - began)
        )
