"""Find exact and near copies: vectors propose pairs, keypoints align them, and their pixels decide.

The limits in these modules were set by eye on the pictures of `benchmarks/duplicates.py --tuning`, and on the cases in
`tests/duplicates/`.
"""

from lookalike.duplicates.finder import find_duplicates
from lookalike.duplicates.moving import move_copies
from lookalike.duplicates.records import Duplicates, Group, Member

__all__ = ["Duplicates", "Group", "Member", "find_duplicates", "move_copies"]
