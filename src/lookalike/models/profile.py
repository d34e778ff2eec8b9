"""What the tasks need to know of one encoder: which of its features to read, and the numbers fitted to them."""

from dataclasses import dataclass
from pathlib import Path

from lookalike.models.decisions import GENERAL, DecisionProfile
from lookalike.models.detector import Detector


@dataclass(frozen=True)
class PatchProfile:
    """How inspection reads one encoder. `benchmarks/inspection.py ablation` takes each step out in turn.

    The numbers were fitted to dinov2-small. Distances are in units of the good patches' own variance, so they are a
    fair start for an imported encoder, which has a single layer of patches.
    """

    blocks: tuple[int, ...] = ()
    """The transformer blocks whose patches are compared, counted from 1. The last gives a patch's meaning, and the
    mean of the others its texture."""
    patches: int = 676
    """In the overview of a picture."""
    shrinkage: float = 3.0
    """The ridge in the whitening of textures, as a multiple of their mean variance."""
    colour_weight: float = 1.25
    """What a squared difference in chroma adds to the squared distances between two patches."""
    place_weight: float = 0.6
    """At most, of the distance to the good patch at the same place, beside that to the nearest anywhere."""
    blur: float = 0.8
    """The standard deviation, in patches, by which distances are smoothed."""
    emphasis: float = 6.0
    """A patch that is exactly like a taught defect counts this much more."""
    certain_likeness: float = 0.8
    """The cosine with a taught defect from which its kind is right at least 80% of the time."""
    spread: float = 0.1
    """The usual standard deviation of the logarithms of good parts' scores."""
    least_level: float = 0.125
    """The highest distances of the tidiest good parts, as they would be beside one good picture."""
    lone_level: float = 0.092
    """A good part's highest distances beside one good picture, if its typical one starts `lone_typical`."""
    lone_typical: tuple[float, ...] = (0.025, 0.229)
    """The range of good parts' typical distances beside one good picture, from drawn parts to ultrasound scans."""


@dataclass(frozen=True)
class FindingProfile:
    """How finding reads one encoder. `lookalike.train.finder` makes the files, from drawn scenes, and
    `benchmarks/finding_confidence.py` fits the weights of three logistic regressions."""

    blocks: tuple[int, ...]
    """The last gives a box's semantics. The others give its appearance, and feed the proposer."""
    proposer: Path
    whitenings: tuple[Path, Path]
    """Of appearance and of semantics."""
    colour_weight: float
    """The length of the colours' part of an appearance, before whitening."""
    semantic_weight: float
    """The length of the semantic part of a descriptor, where the appearance's is 1."""
    own_weights: tuple[float, ...]
    """For: 1, a box's log quality, its likeness, its gap in size, the three of `SimilarityMap.evidence`, how far its
    label blends in, that times the log quality, and being grown for a label that the proposer boxes well."""
    joint_weights: tuple[float, ...]
    """For those, and for being a piece of a better box, and holding one."""
    naming_weights: tuple[float, ...]
    """For the columns of `naming.evidence`."""


@dataclass(frozen=True)
class Profile:
    patches: PatchProfile = PatchProfile()
    decision: DecisionProfile = GENERAL
    finding: FindingProfile | None = None
    """Without one, the light model finds the boxes that this one names."""
    detector: Detector | None = None
    """Finds and aligns a picture's subject, in place of the manifest's preprocessing."""
    reads_names: bool = False
    """Whether it has a text encoder, so that a label's name counts beside its examples."""
