"""The manual's pages, which are shipped with the app, in a window of their own."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextCursor,
    QTextTable,
)
from PySide6.QtWidgets import QListWidget, QTextBrowser, QWidget

import cronloupe_resources
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.theme import ink, theme
from cronloupe_gui.kit.widgets import column, row, search_box

_PICTURE = re.compile(r'<picture>.*?<img alt="([^"]*)" src="([^"]*)">\s*</picture>', re.S)
_PAGE_LINK = re.compile(r"\[([^]]+)\]\(([\w/-]+\.md)\)")
_PICTURE_WIDTH = 660


def manual_folder() -> Path:
    """A checkout has the pages where they are written."""
    package = Path(cronloupe_resources.__file__).parent
    return package / "manual" if (package / "manual").is_dir() else package.parents[1]


class _Page(QTextBrowser):
    path = Path()

    def show_page(self, path: Path, anchor: str = "") -> None:
        self.path = path
        self.setMarkdown(_PICTURE.sub(r"![\1](\2)", path.read_text("utf-8")))
        document = self.document()
        # Without an edit block, Qt would lay out the page again after each change.
        (editing := QTextCursor(document)).beginEditBlock()
        document.setDocumentMargin(18)
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                form = table.format()
                form.setCellPadding(5)
                form.setBorderCollapse(True)
                form.setBorderBrush(ink(theme.colours.border))
                table.setFormat(form)
        block, wanted = document.begin(), None
        while block.isValid():
            style = block.blockFormat()
            style.setNonBreakableLines(False)
            if style.headingLevel():
                style.setTopMargin(16)
                style.setBottomMargin(6)
                if re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-") == anchor:
                    wanted = QTextCursor(block)
            QTextCursor(block).setBlockFormat(style)
            block = block.next()
        editing.endEditBlock()
        if wanted:
            self.moveCursor(QTextCursor.MoveOperation.End)  # So that the heading ends up on top.
        self.setTextCursor(wanted or QTextCursor(document))

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        image, scale = QImage(str(self.path.parent / QUrl(name).path())), self.devicePixelRatio()
        if not image.isNull():
            smooth = Qt.TransformationMode.SmoothTransformation
            image = image.scaledToWidth(round(_PICTURE_WIDTH * scale), smooth)
            image.setDevicePixelRatio(scale)
        return image


class Manual(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Cronloupe Manual")
        readme = manual_folder() / "README.md"
        listed = _PAGE_LINK.findall(readme.read_text("utf-8").rpartition("## Manual")[2])
        self._pages = {readme: "Start here"} | {readme.parent / to: title for title, to in listed}
        self.search_box = search_box("Search the manual")
        self.contents, self.page = QListWidget(), _Page()
        self.contents.setAccessibleName("Pages")
        self.contents.addItems(list(self._pages.values()))
        self.page.setAccessibleName("Page")
        self.page.setOpenLinks(False)
        for widget in (self.search_box, self.contents):
            widget.setFixedWidth(210)
        self.buttons.hide()
        self.setLayout(row(column(self.search_box, self.contents), self.page, margins=12))
        self.resize(980, min(760, self.screen().availableSize().height() - 60))

        self.contents.currentRowChanged.connect(self._open)
        self.page.anchorClicked.connect(self.follow)
        self.search_box.textChanged.connect(self._search)
        self.search_box.returnPressed.connect(lambda: self.page.find(self.search_box.text()))
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search_box.setFocus)
        self.contents.setCurrentRow(0)

    def follow(self, link: QUrl) -> None:
        path = (self.page.path.parent / link.path()).resolve() if link.path() else self.page.path
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        elif path.is_file():
            known = [each.resolve() for each in self._pages]
            self.contents.setCurrentRow(known.index(path) if path in known else -1)
            self.page.show_page(path, link.fragment())

    def _open(self, at: int) -> None:
        if at >= 0:
            self.page.show_page(list(self._pages)[at])
            self.page.find(self.search_box.text())

    def _search(self, text: str) -> None:
        found = [text.casefold() in path.read_text("utf-8").casefold() for path in self._pages]
        for at, has_it in enumerate(found):
            self.contents.setRowHidden(at, not has_it)
        if any(found):
            current = self.contents.currentRow()
            self.contents.setCurrentRow(-1)
            self.contents.setCurrentRow(
                current if current >= 0 and found[current] else found.index(True)
            )
