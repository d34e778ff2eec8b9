"""A search's result in words, and as a page with each group in a row."""

import functools
import os
from collections import Counter

from rich.filesize import decimal

from lookalike.core.text import counted
from lookalike.duplicates.records import Duplicates, Group
from lookalike.reports import thumbnail_uri
from lookalike.reports.sheet import Card, Picture, Sheet

_MOST_GROUPS, _MOST_PER_GROUP = 1000, 12


def roles(group: Group) -> list[str]:
    """What each member is. A "reference" is another file of the folder that the search was against."""
    copies = set(group.copies)
    others = group.members[1:]
    return [
        "keep",
        *("reference" if m.path not in copies else "exact copy" if m.exact else "near copy" for m in others),
    ]


def summary(found: Duplicates) -> str:
    copies = {path for group in found.groups for path in group.copies}
    if not copies:
        return f"No copies among {counted(found.pictures, 'picture')}."
    size = sum(member.bytes for group in found.groups for member in group.members if member.path in copies)
    return (
        f"{len(copies):,} of {counted(found.pictures, 'picture')} {'is a copy' if len(copies) == 1 else 'are copies'}, "
        f"in {counted(len(found.groups), 'group')}, taking {size / 1e6:,.1f} MB. Nothing was deleted."
    )


def cautions(found: Duplicates) -> list[str]:
    """How many copies deserve a look before they are deleted, and why."""
    notes = Counter(member.note for group in found.groups for member in group.members if member.note)
    return [
        f"Look at {count:,} of the copies before deleting: {'it' if count == 1 else 'each'} {note}."
        for note, count in notes.items()
    ]


def write_sheet(file: str | os.PathLike[str], found: Duplicates) -> None:
    guide = (
        "Each row is a group, with the file to keep first. An exact copy has the same bytes. "
        "Look at a near copy before you delete it: it may be an edit that you want."
    )
    sheet = Sheet("Copies", guide, most=_MOST_GROUPS)
    for group in found.groups:
        sheet.add(functools.partial(group_card, group))
    sheet.write(file, summary(found), errors=found.errors)


def group_card(group: Group) -> Card:
    kept, *others = (
        Picture(thumbnail_uri(m.path), m.path, f"{role}, {m.width} × {m.height}, {decimal(m.bytes)}", m.note or "")
        for m, role in zip(group.members[:_MOST_PER_GROUP], roles(group), strict=False)
    )
    facts = [f"{counted(len(group.members) - 1, 'other')} in its group"]
    return Card("Keep this one", "good", facts, picture=kept, neighbours=others)
