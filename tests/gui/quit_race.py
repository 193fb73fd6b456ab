"""Quits the app while jobs report their progress: `python -m tests.gui.quit_race RUNS`."""

import atexit
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from itertools import count

# With these, glibc overwrites freed memory at once, so that any use of it crashes.
POISON = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
LATE_EMIT = 3


def quit_in_mid_job():
    from PySide6.QtCore import QTimer

    # Functions run in reverse order at exit: this one after the app's, and before PySide's.
    atexit.register(lambda: post_too_late())
    from cronloupe_gui import main
    from cronloupe_gui.kit import jobs

    quitting, steps = threading.Event(), count()
    atexit.register(quitting.set)

    def post_too_late():
        """The race is seldom lost, so the test suite checks that no signal leaves by now."""

        class Tripwire:
            def emit(self, *_):
                os._exit(LATE_EMIT)

        if os.environ.get("TRIPWIRE"):
            jobs._courier.arrived = Tripwire()
            jobs.post(None, print)

    def chatter(progress):
        quitting.wait()
        while True:
            progress.step(str(next(steps)))
            progress.pause(0)

    def start_jobs(window, _site):
        for _ in range(16):
            jobs.JobQueue().submit(window, chatter)
        QTimer.singleShot(100, lambda: main.QApplication.exit(0))

    main._open_site = start_jobs
    return main.main([])


def exit_statuses(runs, **variables):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = {"QT_QPA_PLATFORM": "offscreen", **os.environ, **POISON, **variables}
        environment["CRONLOUPE_HOME"] = home
        command = [sys.executable, __file__, "child"]
        return Counter(
            subprocess.run(command, env=environment, capture_output=True, timeout=120).returncode
            for _ in range(runs)
        )


if __name__ == "__main__":
    if sys.argv[1] == "child":
        sys.exit(quit_in_mid_job())
    statuses = exit_statuses(int(sys.argv[1]))
    print("Runs by exit status:", dict(statuses))
    sys.exit(set(statuses) != {0})
