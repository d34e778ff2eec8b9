"""The pictures and the trained models that the experiments share."""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from lookalike.datasets.labelled import LabelledPicture, read_labelled
from lookalike.datasets.omniglot import Omniglot, Task, open_omniglot, seeded_runs
from lookalike.datasets.splits import Split, split_classes
from lookalike.models import Model
from lookalike.models.manifest import MANIFEST, Manifest
from lookalike.train import train
from lookalike.train.reproduce.recipes import RECIPES, TRAINED_ON
from lookalike.train.reproduce.systems import Exported, ModifiedHausdorff, Pixels, System
from lookalike.train.result import checkpoint_of

SEEDED_RUNS = 250
TASK_SEED = 0
"""The questions stay the same whatever seed trains the models."""
_PACKAGED = {"built-in": "handwriting", "built-in-2": "handwriting-2"}


class Workspace(contextlib.ExitStack):
    def __init__(self, data: Path, models: Path, *, seed: int = 0, time_scale: float = 1.0) -> None:
        super().__init__()
        self.data, self.models, self.seed, self.time_scale = data, models, seed, time_scale

    @cached_property
    def omniglot(self) -> Omniglot:
        return self.enter_context(open_omniglot(self.data / "omniglot"))

    @cached_property
    def seeded(self) -> list[Task]:
        return seeded_runs(self.omniglot.evaluation, SEEDED_RUNS, seed=TASK_SEED)

    @cached_property
    def grocery(self) -> Split:
        """The shop photos, with half of the products as the test side."""
        photos = [photo for part in ("train", "test") for photo in read_labelled(self.data / "grocery" / part)]
        return split_classes(photos, validation=0, test=0.5, seed=TASK_SEED)

    def system(self, name: str) -> System:
        """A baseline, a model that comes with lookalike, or a recipe's model, which is trained unless it is there."""
        if name in ("pixels", "hausdorff"):
            return Pixels() if name == "pixels" else ModifiedHausdorff()
        if name in ("default", "dinov2-small"):
            return Exported(Model.load(None if name == "default" else name), "frozen")
        data = TRAINED_ON.get(name, "background")
        return Exported(Model.load(_PACKAGED.get(name) or self._trained(name, data)), data)

    def _trained(self, name: str, data: str) -> Path:
        options, folder = RECIPES[name].copy(), self.models / name
        options["seed"] = self.seed
        options["minutes" if "minutes" in options else "epochs"] *= self.time_scale
        if not (folder / MANIFEST).exists() or not options.items() <= Manifest.read(folder).notes["settings"].items():
            options |= {"resume": checkpoint_of(folder).exists(), "progress": True}
            train(self._pictures(data), folder, licence="Apache-2.0" if "grocery" in data else "MIT", **options)
        return folder.resolve()

    def _pictures(self, data: str) -> Sequence[LabelledPicture]:
        if data == "half of grocery":
            return self.grocery.training
        return self.omniglot.background if data == "background" else self.omniglot.minimal(int(data[-1]))
