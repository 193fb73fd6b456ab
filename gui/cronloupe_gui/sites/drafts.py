"""What to tell the user of a site that was read from a file or a server."""

from cronloupe_core.fleet.importing.draft import SiteDraft
from cronloupe_gui.kit.messages import Note
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.sites.fields import SOURCE_NAMES


def missing_keys(draft: SiteDraft) -> list[str]:
    return [SOURCE_NAMES.get(name, name) for name in draft.missing]


def draft_notes(draft: SiteDraft) -> list[Note]:
    by_socket = "It connects through a socket, which is under Advanced, and not by host and port."
    text = " ".join((*draft.notes, by_socket) if draft.profile.socket else draft.notes)
    if draft.missing:
        return [Note(f"Please enter {', '.join(draft.missing)}. {text}".strip(), Tone.WARNING)]
    return [Note(text)] if text else []
