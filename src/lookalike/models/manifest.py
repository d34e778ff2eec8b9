"""A model folder's manifest.json: everything but the weights."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.errors import ModelError
from lookalike.models.heads import HEADS, Pooling, ScoreScale
from lookalike.models.preprocessing import Preprocessing

FORMAT_VERSION = 2
MANIFEST, ENCODER, HEAD, STAND_INS = "manifest.json", "encoder.onnx", "head.onnx", "stand-ins.npy"


@dataclass(frozen=True)
class Manifest:
    name: str
    licence: str
    dimension: int
    preprocessing: Preprocessing
    head: str
    pooling: Pooling
    calibration: ScoreScale
    temperature: float = 1.0
    """Divides scores under "attention" pooling."""
    batch_size: int = 32
    """Pictures a call. It is 1 where dynamic int8 scales would let batch-mates change each other's vectors."""
    notes: dict[str, Any] = field(default_factory=dict)
    biometric: bool = False
    """Whether its vectors identify people. Every removal from its galleries then erases, and cannot be undone."""

    def __post_init__(self) -> None:
        if self.head not in HEADS or self.pooling not in get_args(Pooling):
            raise ValueError(f'unknown head "{self.head}" or pooling "{self.pooling}"')
        if min(self.dimension, self.batch_size, self.temperature) <= 0:
            raise ValueError("a size is out of range")

    def write(self, folder: Path) -> None:
        fields = asdict(self) | {"preprocessing": self.preprocessing.stored()}
        del fields["biometric"]  # only catalogue models are, and format 2 has no such field
        if (stand_ins := fields["calibration"].pop("stand_ins")) is not None:
            np.save(folder / STAND_INS, stand_ins)
            fields["calibration"]["stand_ins"] = True
        text = json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2, ensure_ascii=False)
        (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            version = fields.pop("format_version")
            if version > FORMAT_VERSION:
                raise ModelError(
                    f"{folder} has model format {version}; this lookalike reads up to {FORMAT_VERSION}. "
                    "Upgrade lookalike."
                )
            fields["preprocessing"] = Preprocessing(**fields["preprocessing"])
            stored = fields["calibration"]  # format 1 has further numbers here, which are needless now
            stand_ins = _read_stand_ins(folder, fields["dimension"]) if stored.get("stand_ins") else None
            fields["calibration"] = ScoreScale(float(stored["pair_mean"]), float(stored["pair_spread"]), stand_ins)
            return cls(**fields)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(
                f"{folder} is not a whole model folder: its {MANIFEST} cannot be read ({error}). "
                "Check the path, or export the model again."
            ) from error


def _read_stand_ins(folder: Path, dimension: int) -> Vectors:
    try:
        return np.load(folder / STAND_INS).astype(np.float32).reshape(-1, dimension)
    except (OSError, ValueError, EOFError) as error:
        raise ModelError(
            f"{folder} is not a whole model folder: its {STAND_INS} cannot be read. Copy or export it again."
        ) from error
