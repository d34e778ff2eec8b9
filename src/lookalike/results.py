"""What a gallery answers. `as_dict` of each is its JSON form, in the CLI and over HTTP alike."""

from dataclasses import dataclass, field

from lookalike.reports.record import Record


@dataclass(frozen=True)
class Example(Record):
    id: int
    """Never reused within a gallery."""
    label: str
    path: str | None
    """Where it came from. The gallery keeps its own copy, so the file need not exist any more."""
    box: tuple[int, int, int, int] | None = None
    """The part of the picture that was taught: left, top, right, bottom in upright pixels. None for all of it."""


@dataclass(frozen=True)
class Candidate(Record):
    label: str
    score: float
    """Higher is more alike, and not a probability. The best candidate is accepted above `Threshold.score`."""
    example: Example
    """The label's closest example."""
    details: dict[str, str] = field(default_factory=dict, hash=False)
    """What the gallery holds about the label, such as its price."""


@dataclass(frozen=True)
class Recognition(Record):
    path: str | None
    label: str | None
    """None when the picture is unknown."""
    confidence: float
    """The chance that the best candidate is right, whether or not it was accepted."""
    candidates: tuple[Candidate, ...]
    rough: bool
    """True when the threshold rests on too little evidence to hold the false-accept rate."""
    perhaps: str | None = None
    """For an unknown picture, its best candidate's label if that is plausible."""


@dataclass(frozen=True)
class Verification(Record):
    same: bool
    score: float
    """How alike the model finds them. The verdict also weighs what the gallery knows."""
    confidence: float
    """The chance that the claim is true, with prior odds that put the threshold at one half: above it, `same`."""
    rough: bool
    undecided: bool = False
    """True when, with no gallery, it cannot tell: the verdict would depend on the kind of picture."""
    note: str | None = None
    """What would make the answer firmer, in a sentence."""


@dataclass(frozen=True)
class Threshold(Record):
    false_accept_rate: float
    score: float
    """A best candidate must score above this."""
    rough: bool
    source: str
    """Where the evidence is from: "model", "gallery", "tuned", "unlabelled" or "calibration"."""
    evidence: int
    """Roughly how many independent pictures it rests on."""
    note: str
    """The same in a sentence, with what would make it firmer."""
    advice: str | None = None
    """That step, for programs: "unknown" for more such pictures, or "check_unknown" if those look enrolled."""
    needed: int = 0
    """How many more unknown pictures would make it firm."""
    labels_are: str | None = None
    """ "individuals" or "kinds", if the gallery was told."""
    held: dict[str, int] = field(default_factory=dict, hash=False)
    """How many "known", "forged", "unknown" and "unlabelled" pictures the gallery keeps."""
    outdated: int = 0
    """How many of the unknown ones no longer count, since they look like a label that was taught later."""


@dataclass(frozen=True)
class Changes(Record):
    """What adding or syncing did."""

    added: tuple[Example, ...] = ()
    unchanged: int = 0
    removed: int = 0
    relabelled: int = 0
    conflicts: tuple[str, ...] = ()
    """Pictures left out because the gallery holds them under another label."""
    errors: tuple[str, ...] = ()
    """Pictures left out because they could not be read."""
    warnings: tuple[str, ...] = ()
    """Doubts about pictures that were added."""
