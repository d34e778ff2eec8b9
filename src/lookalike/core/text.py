"""Labels and file names are users' text: one spelling inside, and inert wherever they are shown."""

import re
import unicodedata
from collections.abc import Mapping

from lookalike.errors import InputError

MAX_LABEL_LENGTH = 500
MAX_DETAILS_LENGTH = 100_000
# Control codes, the marks that reverse the writing direction, and the stand-ins for undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_ESCAPE = re.compile(r"\\([\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})")


def clean_label(label: str) -> str:
    """Return the spelling under which a label is stored: NFC, without surrounding space."""
    if not isinstance(label, str):
        raise InputError(f"A label must be text, not {type(label).__name__}. Use str(label).")
    cleaned = unicodedata.normalize("NFC", storable(label)).strip()
    if not cleaned:
        raise InputError("A label cannot be empty. Give it a name.")
    if len(cleaned) > MAX_LABEL_LENGTH:
        raise InputError(f"A label has {len(cleaned)} characters; the limit is {MAX_LABEL_LENGTH}. Shorten it.")
    return cleaned


def clean_details(details: Mapping[str, str]) -> dict[str, str]:
    """Return a label's details as they are stored: text by name, with the names spelled as labels are."""
    if not isinstance(details, Mapping) or not all(isinstance(text, str) for pair in details.items() for text in pair):
        raise InputError('Details are text by name, such as {"sku": "4711"}. Use str() on a number.')
    if not all(name.strip() for name in details):
        raise InputError("A detail's name cannot be empty. Give it a name.")
    if (length := sum(len(name) + len(value) for name, value in details.items())) > MAX_DETAILS_LENGTH:
        raise InputError(f"A label's details have {length:,} characters; the limit is {MAX_DETAILS_LENGTH:,}.")
    return {unicodedata.normalize("NFC", storable(name)).strip(): storable(value) for name, value in details.items()}


def storable(text: str) -> str:
    """Spell out the characters that a database cannot hold."""
    return _UNSTORABLE.sub(_escape, text)


def printable(text: str) -> str:
    """Spell out the characters that a terminal or a page would obey, or could not encode."""
    return _UNPRINTABLE.sub(_escape, text)


def spreadsheet_safe(text: str) -> str:
    """Keep a CSV cell from being run as a formula, or obeyed by a terminal. A leading ' marks a changed cell."""
    is_risky = _FORMULA.match(text) or _UNPRINTABLE.search(text) or (text.startswith("'") and "\\" in text)
    return "'" + printable(text.replace("\\", "\\\\")) if is_risky else text


def from_spreadsheet(cell: str) -> str:
    """Undo `spreadsheet_safe`. A cell that it cannot have written stays as it is."""
    if not cell.startswith("'"):
        return cell
    text = _ESCAPE.sub(lambda match: match.group().encode().decode("unicode_escape"), cell[1:])
    return text if spreadsheet_safe(text) == cell else cell


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def chance(confidence: float) -> str:
    """In per cent, without rounding up to a promise of certainty."""
    return f"{min(confidence, 0.99):.0%}"


def _escape(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()
