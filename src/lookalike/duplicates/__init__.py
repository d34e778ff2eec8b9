"""Find the versions of each picture, and among them the copies that hold nothing of their own.

Vectors propose pairs (`grouping`), keypoints align them (`alignment`), and their detail says whether they show one
picture (`matching`). That only lists a file. To be a copy, which may be moved, it must also be a resaved form of the
kept file (`resaving`) with nothing more in or beside it (`metadata`, `choosing`).

The limits were chosen on the pictures of `benchmarks/duplicates.py`, but not on those of its `--fresh`.
"""

from lookalike.duplicates.finder import find_duplicates
from lookalike.duplicates.moving import move_copies
from lookalike.duplicates.records import Duplicates, Group, Member

__all__ = ["Duplicates", "Group", "Member", "find_duplicates", "move_copies"]
