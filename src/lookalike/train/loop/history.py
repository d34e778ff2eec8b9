"""What a run has done so far, and the checkpoint that lets it go on."""

import logging
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lookalike.errors import InputError

logger = logging.getLogger(__name__)

CHECKPOINT_VERSION = 2


@dataclass
class History:
    step: int = 0
    seconds: float = 0.0
    pictures: int = 0
    losses: list[float] = field(default_factory=list)
    """One a step."""
    checks: list[dict[str, Any]] = field(default_factory=list)
    """Each check's step, pictures, epoch, spent (0 to 1), and its measurement's figures and plotted vectors."""
    best: int = 0
    """Which check gave `best_weights`."""
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    stopped: str | None = None
    faulted: bool = False

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        logger.warning(message)


def save_checkpoint(path: Path, recipe: dict[str, Any], history: History, parts: list[Any]) -> None:
    """Write beside the old checkpoint and then rename, so that a crash leaves a whole one."""
    states = [part.state_dict() for part in parts]
    draft = path.with_name(path.name + ".partial")
    torch.save({"version": CHECKPOINT_VERSION, "recipe": recipe, "history": vars(history), "states": states}, draft)
    draft.replace(path)


def load_checkpoint(path: Path, recipe: dict[str, Any], parts: list[Any]) -> History:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError) as error:
        raise InputError(f"{path} is not a readable checkpoint. Delete it to start again.") from error
    if not isinstance(saved, dict) or saved.get("version") != CHECKPOINT_VERSION:
        raise InputError(f"{path} was not written by this version of lookalike. Delete it to start again.")
    if changed := [f"{k} was {was}" for k, was in saved["recipe"].items() if recipe.get(k) != was]:
        raise InputError(f"{path} belongs to another run: {'; '.join(changed)}. Repeat that run, or delete the file.")
    for part, state in zip(parts, saved["states"], strict=True):
        part.load_state_dict(state)
    return History(**saved["history"])
