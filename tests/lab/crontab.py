"""A stand-in for the `crontab` program, so that no test touches the machine's own."""

import subprocess

_PROGRAM = """#!/bin/sh
table=$(dirname "$0")/table
[ -e "$table.before" ] && . "$table.before"
if [ "$1" != -l ]; then cp "$1" "$table"
elif [ -e "$table" ]; then cat "$table"
else echo "no crontab for $USER" >&2; exit 1
fi
"""


class StandInCrontab:
    def __init__(self, folder):
        self.folder, self.table = folder, folder / "table"
        folder.mkdir()
        self.path = f"{folder}:/usr/bin:/bin"
        self.add_program("crontab", _PROGRAM)
        self.add_program("id", "#!/bin/sh\necho 1000\n")

    def add_program(self, name, script):
        (self.folder / name).write_text(script)
        (self.folder / name).chmod(0o755)

    def before_each_call(self, script):
        (self.folder / "table.before").write_text(script)

    def run_marked_lines(self, **environment):
        """As cron does: with a bare path, and a % that has no backslash ends the command."""
        for line in self.table.read_bytes().split(b"\n"):
            if b"# cronloupe:" in line:
                command = line.split(None, 5)[5]
                assert b"%" not in command.replace(b"\\%", b"")
                command = command.replace(b"\\%", b"%")
                subprocess.run(["sh", "-c", command], env={"PATH": "/usr/bin:/bin", **environment})
