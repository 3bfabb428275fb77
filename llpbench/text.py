"""Users' text stays text, wherever it is written."""

import re

# A spreadsheet runs a cell that starts with one of these, unless it is a plain number.
_FORMULA = re.compile(r"'*(?![-+][\d.]+([eE][-+]?\d+)?\Z)[-+=@\t\r].", re.DOTALL)
# Telephone numbers and handles have nothing to run, and as ids they must join back unchanged.
_INERT = re.compile(r"\+\d[\d ]*|@\w+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def for_spreadsheet(text: str) -> str:
    return "'" + text if _FORMULA.match(text) and not _INERT.fullmatch(text) else text


def from_spreadsheet(text: str) -> str:
    """Undo `for_spreadsheet`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
