"""What the tasks need to know of one encoder: which of its features to read, and the numbers fitted to them."""

from dataclasses import dataclass

from lookalike.models.detector import Detector


@dataclass(frozen=True)
class PatchProfile:
    """How inspection reads one encoder. The defaults suit an imported one, which has a single layer of patches."""

    blocks: tuple[int, ...] = ()
    """The transformer blocks whose patches are compared, counted from 1."""


@dataclass(frozen=True)
class Profile:
    patches: PatchProfile = PatchProfile()
    detector: Detector | None = None
    """Finds and aligns a picture's subject, in place of the manifest's preprocessing."""
    reads_names: bool = False
    """Whether it has a text encoder, so that a label's name counts beside its examples."""
