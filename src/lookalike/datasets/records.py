"""What the readers of folders, lists and annotations give."""

from dataclasses import dataclass, field
from pathlib import Path

from lookalike.images import Box, Region


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    label: str
    group: str | None = None
    """The list's group column, or the top folder where labels are nested (Omniglot's alphabet)."""
    box: Box | None = None
    """The part that the label is for, in upright pixels. None for the whole picture."""
    details: dict[str, str] = field(default_factory=dict, hash=False)
    """What a list's other columns say about the label."""

    @property
    def image(self) -> Path | Region:
        """What to load."""
        return Region(self.path, self.box) if self.box else self.path


@dataclass(frozen=True)
class AnnotatedPhoto:
    path: Path
    boxes: list[tuple[str, Box]]
    """Labels and their boxes, in upright pixels. Empty for a photo that shows none of the things."""
    difficult: list[tuple[str, Box]] = field(default_factory=list)
    """Those of `boxes` that count neither when they are found nor when they are missed."""
    crowds: list[tuple[str | None, Box]] = field(default_factory=list)
    """Regions of many things, within which a find does not count. None stands for any label."""
