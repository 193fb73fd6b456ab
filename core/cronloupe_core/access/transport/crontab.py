"""The crontab of the account that a site is reached through, as bytes."""

import re
from collections.abc import Sequence

from cronloupe_core.access.transport.shell import NOT_FOUND, Finished, Shell
from cronloupe_core.base.errors import ChangedSince, Refused
from cronloupe_core.base.text import printable, to_text
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.health.system_cron import USUAL_PATH

# As Vixie cron and its heirs say it, and as BusyBox does.
_NONE_YET = re.compile(rb"no crontab for|can't open '[^']*': No such file")
_CHANGED = 75
# Standard input is the old crontab and then the new one. It is compared whole before anything is
# installed, since a connection that breaks would otherwise leave half a crontab.
_REPLACE = f"""
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
cat >"$folder/both" && [ $(wc -c <"$folder/both") -eq "$1" ] || exit
tail -c "$2" "$folder/both" >"$folder/new" || exit
crontab -l 2>/dev/null | cat - "$folder/new" | cmp -s - "$folder/both" || exit {_CHANGED}
cd "$folder" && crontab new </dev/null
"""
_FIND = f'PATH="$PATH:{USUAL_PATH}"; id -u; for name; do command -v "$name" || echo; done'
_AS_CRON = 'cd && exec env -i HOME="$HOME" LOGNAME="$(id -un)" PATH=/usr/bin:/bin sh -c "$1"'
_JOB = re.compile(rb"(?m)^[ \t]*([\d*@].*?)[ \t\r]*$")


class Crontab:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def read(self) -> bytes:
        done = self._shell.run(["sh", "-c", "LC_ALL=C crontab -l"])
        if done.status == NOT_FOUND:
            raise Refused(
                "There is no crontab program on the site's machine. Paste a line into the "
                "scheduler of its hosting panel instead."
            )
        if done.status != 0 and (done.stdout or not _NONE_YET.search(done.stderr)):
            raise Refused(f"The crontab cannot be read, so it was left alone. {_why(done)}")
        return done.stdout

    def replace(self, old: bytes, new: bytes) -> None:
        sizes = str(len(old + new)), str(len(new))
        done = self._shell.run(["sh", "-c", _REPLACE, "sh", *sizes], stdin=old + new)
        if done.status == _CHANGED:
            raise ChangedSince("Someone has just changed the crontab, so it was left alone.")
        if done.status != 0:
            raise Refused(f"The new crontab was not accepted. {_why(done)}")
        # Some crontab programs add comments, and cPanel's adds SHELL lines and blank ones.
        if _JOB.findall(self.read()) != _JOB.findall(new):
            raise Refused("The crontab does not read back as it was saved. See 'crontab -l'.")

    def trouble_with(self, command: str) -> str:
        """Runs it as cron would, in the home folder with few variables. Empty if it succeeds."""
        done = self._shell.run(["sh", "-c", _AS_CRON, "sh", command])
        if done.timed_out:
            return "It did not end within a minute."
        return "" if done.status == 0 else f"It ended with status {done.status}. {_why(done)}"

    def account(self, programs: Sequence[str]) -> tuple[bool, dict[str, str]]:
        """Whether it is root's, and the folder of each of these programs that it has."""
        lines = to_text(self._shell.run(["sh", "-c", _FIND, "sh", *programs]).stdout).splitlines()
        user, *files = lines[-len(programs) - 1 :] or [""]
        folders = {file.rpartition("/")[2]: file.rpartition("/")[0] for file in files}
        return user == "0", {n: f for n, f in folders.items() if n in programs and f[:1] == "/"}


def _why(done: Finished) -> str:
    said = " ".join(masked_text(to_text(done.stderr)).split())
    return printable(said[:300]) or "The program gave no reason."
