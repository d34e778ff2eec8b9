"""What a training run hands back, and what it leaves if it is stopped."""

from dataclasses import dataclass
from pathlib import Path

from lookalike.reports.record import Record


def checkpoint_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.checkpoint")


@dataclass(frozen=True)
class TrainingResult(Record):
    folder: Path
    """The model; give it to `Model.load`."""
    accuracy: float | None
    """One-shot accuracy on the validation classes, from one view; None when none were held out."""
    test_accuracy: float | None
    """The exported model's one-shot accuracy on the test classes, if there are any."""
    steps: int
    epochs: float
    seconds: float
    stopped: str
    """Why training ended."""
    warnings: tuple[str, ...]
    report: Path | None
    wrote_model: bool
    """False in all but the first process of a distributed run."""
    chance: float | None = None
    """The `accuracy` that guessing gets."""
    ci95: float | None = None
    """Half of `accuracy`'s 95% interval, for new pictures of the same classes."""
    equal_error_rate: float | None = None
    """Against the validation classes' forgeries or listed different pairs, from one example, if they have any."""
