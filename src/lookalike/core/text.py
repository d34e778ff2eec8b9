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

# Unicode's spaces. Before a Mongolian letter, the narrow one selects a suffix's form.
_SPACES = re.compile("(?:[ \xa0\u2000-\u200a\u2028\u2029\u205f\u3000]|\u202f(?![\u1820-\u18aa]))+")
# The blocks of scripts whose letters a joiner can reshape (Hebrew, Arabic, Indic, Mongolian and their kin), and emoji.
_SHAPED = (
    "[\u0590-\u109f\u1700-\u1cff\ua800-\uabff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00011fff\U0001e800-\U0001eeff]"
)
_EMOJI = "[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]"
_IDLE = re.compile(
    "[\xad\u200b\u2060-\u2064\ufeff]"  # soft hyphen, zero-width spaces and invisible operators
    f"|(?<!{_SHAPED})[\u034f\u200c](?!{_SHAPED})"
    f"|(?<!{_SHAPED})(?<!{_EMOJI})\u200d(?!{_SHAPED})|(?<!{_SHAPED})\u200d(?!{_SHAPED}|{_EMOJI})"
    "|(?<![^ ])\u200c|(?<=[\u0620-\u064a\u066e-\u06d3])\u200c(?![^ ])"  # a non-joiner at the edge of a word
    "|(?<=\u200c)\u200c|(?<=[ A-Za-z])[\ufe0e\ufe0f]"
)
# Direction marks, as copying from a web page leaves them. Among right-to-left letters they can reorder the text, so
# there only a mark beside a letter of its own direction is idle.
_MARKS = "\u200e\u200f\u061c\u202a\u202c\u202d\u2066\u2069"
_RIGHT_TO_LEFT = ("R", "AL", "AN", "RLE", "RLO", "RLI", "FSI")
_LETTER = "[\u05d0-\u05ea\u0620-\u064a\u0671-\u06d3]"
_IDLE_MARKS = re.compile(f"(?<={_LETTER})\u200f|\u200f(?={_LETTER})|(?<=[A-Za-z])\u200e|\u200e(?=[A-Za-z])")


def clean_label(label: str) -> str:
    """Return the spelling under which a label is stored, which is the same for labels that look the same."""
    if not isinstance(label, str):
        raise InputError(f"A label must be text, not {type(label).__name__}. Use str(label).")
    if not (cleaned := _spelling(label)):
        raise InputError("A label cannot be empty. Give it a name.")
    if len(cleaned) > MAX_LABEL_LENGTH:
        raise InputError(f"A label has {len(cleaned)} characters; the limit is {MAX_LABEL_LENGTH}. Shorten it.")
    return cleaned


def respelt(stored: str) -> str:
    """Return a stored name in today's spelling. One that shows nothing is spelled out, so that it can be typed."""
    return _spelling(stored) or stored.encode("unicode_escape").decode()[:MAX_LABEL_LENGTH]


def clean_details(details: Mapping[str, str]) -> dict[str, str]:
    """Return a label's details as they are stored: text by name, with the names spelled as labels are."""
    if not isinstance(details, Mapping) or not all(isinstance(text, str) for pair in details.items() for text in pair):
        raise InputError('Details are text by name, such as {"sku": "4711"}. Use str() on a number.')
    if (length := sum(len(name) + len(value) for name, value in details.items())) > MAX_DETAILS_LENGTH:
        raise InputError(f"A label's details have {length:,} characters; the limit is {MAX_DETAILS_LENGTH:,}.")
    cleaned: dict[str, str] = {}
    for name, value in details.items():
        if not (spelling := _spelling(name)):
            raise InputError("A detail's name cannot be empty. Give it a name.")
        if cleaned.setdefault(spelling, storable(value)) != storable(value):
            raise InputError(f'The detail "{spelling}" is given twice, with different values. Leave one out.')
    return cleaned


def merged_details(kept: Mapping[str, str], other: Mapping[str, str], other_label: str) -> dict[str, str]:
    """Join two labels' details. Where they disagree, the other's value is kept too, as "NAME (OTHER_LABEL)"."""
    merged = dict(kept)
    for name, value in other.items():
        name = respelt(name)
        while merged.setdefault(name, value) != value:
            name += f" ({other_label})"
    return merged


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


def _spelling(text: str) -> str:
    """Return text in NFC, with single plain spaces, and without the invisible characters that change nothing."""
    while True:  # dropping one character can leave the next one idle
        tidied = _SPACES.sub(" ", unicodedata.normalize("NFC", storable(text))).strip()
        if tidied.isascii() or len(tidied) > 4 * MAX_LABEL_LENGTH:  # too long for a label, however it is tidied
            return tidied
        has_right_to_left = any(unicodedata.bidirectional(c) in _RIGHT_TO_LEFT for c in tidied if c not in _MARKS)
        tidied = _IDLE.sub("", tidied)
        tidied = _IDLE_MARKS.sub("", tidied) if has_right_to_left else tidied.translate(dict.fromkeys(map(ord, _MARKS)))
        if tidied == text:
            return text
        text = tidied


def _escape(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()
