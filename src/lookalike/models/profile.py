"""What the tasks need to know of one encoder: which of its features to read, and the numbers fitted to them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PatchProfile:
    """How inspection reads one encoder. The defaults suit an imported one, which has a single layer of patches."""

    blocks: tuple[int, ...] = ()
    """The transformer blocks whose patches are compared, counted from 1."""


@dataclass(frozen=True)
class Profile:
    patches: PatchProfile = PatchProfile()
    reads_names: bool = False
    """Whether it has a text encoder, so that a label's name counts beside its examples."""
