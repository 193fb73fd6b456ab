"""The companion's files, as a site gets them."""

import io
import json
import re
import zipfile
from functools import cache
from importlib import resources

from cronloupe_core.model.cron.masking import text_rules

NAME = "cronloupe-companion"
_SHARED = ("site_code", "problem", "forget")
_RESOURCES = resources.files("cronloupe_resources")
_SOURCE = _RESOURCES / "companion"


@cache
def shipped_version() -> str:
    header = re.search(r"Version: (\S+)", (_SOURCE / f"{NAME}.php").read_text("utf-8"))
    assert header
    return header[1]


def plugin_files() -> dict[str, bytes]:
    """By path in the must-use folder. The loader is last: it must not arrive before its parts."""
    parts = {each.name: each.read_bytes() for each in (_SOURCE / NAME).iterdir()}
    for name in _SHARED:
        # The bridge, of whatever version, defines the same functions in the same process.
        code = (_RESOURCES / "bridge" / f"{name}.php").read_bytes()
        parts[f"{name}.php"] = _renamed(code)
    parts["masking.json"] = json.dumps(text_rules(), indent=1).encode()
    files = {f"{NAME}/{name}": parts[name] for name in sorted(parts)}
    return files | {f"{NAME}.php": (_SOURCE / f"{NAME}.php").read_bytes()}


def plugin_zip() -> bytes:
    """An ordinary plugin, to upload in wp-admin."""
    files = plugin_files() | {"uninstall.php": (_SOURCE / "uninstall.php").read_bytes()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(f"{NAME}/{name}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _renamed(code: bytes) -> bytes:
    names = b"|".join(re.findall(rb"^function cronloupe_(\w+)", code, re.MULTILINE))
    return re.sub(rb"\bcronloupe_(%b)\b" % names, rb"cronloupe_companion_\1", code)
