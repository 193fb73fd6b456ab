"""The list of trials. Each imports what it tries, so a missing library fails only its own."""

from collections.abc import Callable

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.doctor import local, protocols, window
from cronloupe_core.doctor.outcome import Absent, TrialResult, TrialStatus

TRIALS: dict[str, Callable[[], str]] = {
    "modules": local.modules,
    "storage": local.storage,
    "keyring": local.keyring,
    "sqlite": local.sqlite,
    "mysql": protocols.mysql,
    "redis": protocols.redis,
    "tls": protocols.tls,
    "ssh": protocols.ssh,
    "time-zones": local.time_zones,
    "wp-config": local.wp_config,
    "bridge": local.bridge,
    "window": window.window,
}


def examine(part: str) -> TrialResult:
    try:
        return TrialResult(part, TrialStatus.OK, TRIALS[part]())
    except Absent as error:
        return TrialResult(part, TrialStatus.ABSENT, str(error))
    except CronloupeError as error:
        return TrialResult(part, TrialStatus.FAILED, str(error))
    except Exception as error:
        return TrialResult(part, TrialStatus.FAILED, f"{type(error).__name__}: {error}")
