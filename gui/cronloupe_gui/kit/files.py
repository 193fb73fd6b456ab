"""The system's dialogs for choosing files."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QDir, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

CSV_KIND = "CSV for a spreadsheet (*.csv)"


def choose_file(
    parent: QWidget,
    title: str,
    kinds: Sequence[str],
    chosen: Callable[[Path], object],
    save_as: str = "",
) -> None:
    """`kinds` read "JSON (*.json)". With a name to `save_as`, the file need not exist."""
    dialog = QFileDialog(parent, title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setNameFilters(kinds)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(_suffix(kinds[0]))
        dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(_suffix(kind)))
        dialog.selectFile(save_as)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.open()


def choose_files(
    parent: QWidget,
    title: str,
    chosen: Callable[[list[str]], object],
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile,
) -> None:
    """As `choose_file`, but of any kind, hidden ones too, and as the paths' text."""
    dialog = QFileDialog(parent.window(), title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    # Keys, .env and .ht.sqlite are all hidden files.
    dialog.setFilter(dialog.filter() | QDir.Filter.Hidden)
    dialog.accepted.connect(lambda: chosen(dialog.selectedFiles()))
    dialog.open()


def _suffix(kind: str) -> str:
    return kind.rpartition(".")[2].removesuffix(")")
