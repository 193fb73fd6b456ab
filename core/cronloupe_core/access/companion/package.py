"""The companion's files, as a site gets them."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources

from cronloupe_core.model.cron.masking import text_rules
from cronloupe_core.model.health.failing import CHECKS_LINKS, RESUMES

NAME = "cronloupe-companion"
_SHARED = ("site_code", "problem", "requests", "forget")
# Of the bridge's files, those that the routes use as well.
_ROUTED = ("jobs", "run", "queued_action", "spawn", "inspect", "verify", "cache")
LOADER_FILE = f"{NAME}.php"
ROUTES_FILE = f"{NAME}/routes.php"
_RESOURCES = resources.files("cronloupe_resources")
_CHANNEL = rb"Cronloupe\Companion\Routes\Channel"
_SOURCE = _RESOURCES / "companion"


@cache
def shipped_version() -> str:
    header = re.search(r"Version: (\S+)", (_SOURCE / LOADER_FILE).read_text("utf-8"))
    assert header
    return header[1]


def plugin_files(routes: bool = False) -> dict[str, bytes]:
    """By path in the must-use folder. The loader is last: it must not arrive before its parts."""
    parts = {each.name: each.read_bytes() for each in (_SOURCE / NAME).iterdir()}
    parts |= _bridge_files((*_SHARED, *(_ROUTED if routes else ())))
    if routes:
        from cronloupe_core.access.companion.route_rules import route_rules

        parts |= {each.name: each.read_bytes() for each in (_SOURCE / "routes").iterdir()}
        parts["rules.json"] = json.dumps(route_rules(), indent=1).encode()
    patterns = text_rules() | {"checks_links": CHECKS_LINKS.pattern, "resumes": RESUMES.pattern}
    parts["patterns.json"] = json.dumps(patterns, indent=1).encode()
    parts = {name: _guarded(name, parts[name]) for name in sorted(parts)}
    files = {f"{NAME}/{name}": content for name, content in parts.items()}
    return files | {LOADER_FILE: _loader(parts)}


def plugin_zip(routes: bool = False) -> bytes:
    """An ordinary plugin, to upload in wp-admin."""
    files = plugin_files(routes) | {"uninstall.php": (_SOURCE / "uninstall.php").read_bytes()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(f"{NAME}/{name}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _guarded(name: str, content: bytes) -> bytes:
    """Requested directly, a PHP file would fail with an error that shows its path."""
    content = content.replace(b"\r", b"")
    if not name.endswith(".php"):
        return content
    opening = re.search(rb"(?m)^namespace .*;$", content) or re.match(rb"<\?php", content)
    assert opening
    # The guard gets no line of its own, so line numbers stay those of the source.
    return content[: opening.end()] + b" defined('ABSPATH') || exit;" + content[opening.end() :]


def _loader(parts: Mapping[str, bytes]) -> bytes:
    """The loader knows each part's size and digest, and loads none unless all are whole."""
    lines = []
    for name, content in parts.items():
        digest = hashlib.md5(content, usedforsecurity=False).hexdigest()
        lines.append(f"        '{name}' => [{len(content)}, '{digest}'],")
    listing = "\n".join(("$parts = [", *lines, "    ];"))
    return (_SOURCE / LOADER_FILE).read_bytes().replace(b"$parts = [];", listing.encode())


def _bridge_files(names: Sequence[str]) -> dict[str, bytes]:
    """Under other names: the bridge, of whatever version, defines its own in the same process."""
    sources = {name: (_RESOURCES / "bridge" / f"{name}.php").read_bytes() for name in names}
    functions = re.findall(rb"^function cronloupe_(\w+)", b"".join(sources.values()), re.MULTILINE)
    function = re.compile(rb"\bcronloupe_(%b)\b" % b"|".join(functions))
    files = {}
    for name, code in sources.items():
        # What a file sets up before WordPress loads is for the bridge alone.
        code = re.sub(rb"(?ms)^Cronloupe_Bridge::filter\(.*?^\}\);\n", b"", code)
        code = function.sub(rb"cronloupe_companion_\1", code)
        code = code.replace(b"companion_command", b"companion_%b_command" % name.encode())
        code = re.sub(rb"\bCronloupe_(Job|Requests)\b", rb"Cronloupe_Companion_\1", code)
        files[f"{name}.php"] = code.replace(b"Cronloupe_Bridge", _CHANNEL)
    return files
