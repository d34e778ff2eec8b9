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
    others = {group.keep: "keep"} | dict.fromkeys(group.versions, "version")
    copies = set(group.copies)
    return [
        ("exact copy" if m.exact else "near copy") if m.path in copies else others.get(m.path, "reference")
        for m in group.members
    ]


def summary(found: Duplicates) -> str:
    copies = {path for group in found.groups for path in group.copies}
    if not copies:
        return f"No copies among {counted(found.pictures, 'picture')}."
    size = sum(member.bytes for group in found.groups for member in group.members if member.path in copies)
    return (
        f"{len(copies):,} of {counted(found.pictures, 'picture')} {'is a copy' if len(copies) == 1 else 'are copies'}, "
        f"taking {decimal(size)}. Nothing was deleted."
    )


def notes(found: Duplicates) -> list[str]:
    """How many files are never moved, and why."""
    counts = Counter(member.note for group in found.groups for member in group.members if member.note)
    return [f"Look at {counted(n, 'file')} yourself: {'each' if n > 1 else 'it'} {note}." for note, n in counts.items()]


def write_sheet(file: str | os.PathLike[str], found: Duplicates) -> None:
    guide = (
        "Each row is a group, with the file to keep first. An exact copy has the same bytes. "
        "A near copy was only resized or compressed. A version holds something of its own, and is not moved."
    )
    sheet = Sheet("Copies", guide, most=_MOST_GROUPS)
    for group in found.groups:
        sheet.add(functools.partial(group_card, group))
    sheet.write(file, summary(found), notes=notes(found), errors=found.errors)


def group_card(group: Group) -> Card:
    kept, *others = (
        Picture(thumbnail_uri(m.path), m.path, f"{role}, {m.width} × {m.height}, {decimal(m.bytes)}", m.note or "")
        for m, role in zip(group.members[:_MOST_PER_GROUP], roles(group), strict=False)
    )
    facts = [f"{counted(len(group.members) - 1, 'other')} in its group"]
    return Card("Keep this one", "good", facts, picture=kept, neighbours=others)
