"""Text that stays text in a spreadsheet."""

import re

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])")
_NEEDS_QUOTES = re.compile(r'[,;"\\\s]')


def guarded(text: str) -> str:
    """An apostrophe goes before what a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_cell(text: str) -> str:
    """Guarded, and quoted where PHP's fputcsv would; a semicolon splits cells in some locales."""
    text = guarded(text)
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
