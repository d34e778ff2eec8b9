"""The pictures and the trained models that the experiments share."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lookalike.datasets.labelled import LabelledPicture, read_labelled
from lookalike.datasets.omniglot import Omniglot, open_omniglot, seeded_runs
from lookalike.datasets.splits import Split, split_classes
from lookalike.models import Model
from lookalike.models.manifest import MANIFEST, Manifest
from lookalike.train import train
from lookalike.train.reproduce.protocols import Evaluator, Task, as_tasks
from lookalike.train.reproduce.recipes import RECIPES, TrainingSet
from lookalike.train.reproduce.systems import Exported, ModifiedHausdorff, Pixels

SEEDED_RUNS = 250
TASK_SEED = 0
"""The questions stay the same whatever seed trains the models."""
_PACKAGED = {"built-in": "handwriting", "built-in-2": "handwriting-2"}


@dataclass(frozen=True)
class Competitor:
    evaluator: Evaluator
    trained_on: str
    notes: dict[str, Any]


class Workspace(contextlib.ExitStack):
    def __init__(self, data: Path, models: Path, *, seed: int = 0, time_scale: float = 1.0) -> None:
        super().__init__()
        self.data, self.models, self.seed, self.time_scale = data, models, seed, time_scale

    @cached_property
    def omniglot(self) -> Omniglot:
        return self.enter_context(open_omniglot(self.data / "omniglot"))

    @cached_property
    def official(self) -> list[Task]:
        return as_tasks(self.omniglot.runs)

    @cached_property
    def seeded(self) -> list[Task]:
        return as_tasks(seeded_runs(self.omniglot.evaluation, SEEDED_RUNS, seed=TASK_SEED))

    @cached_property
    def grocery(self) -> Split:
        """The shop photos, with half of the products as the test side."""
        photos = [photo for part in ("train", "test") for photo in read_labelled(self.data / "grocery" / part)]
        return split_classes(photos, validation=0, test=0.5, seed=TASK_SEED)

    def competitor(self, name: str) -> Competitor:
        """A baseline, a model that comes with lookalike, or a recipe's model, which is trained unless it is there."""
        if name in ("pixels", "hausdorff"):
            return Competitor(Evaluator(Pixels() if name == "pixels" else ModifiedHausdorff()), "nothing", {})
        if name == "default":
            return Competitor(Evaluator(Exported(Model.load())), "frozen", {})
        model = Model.load(_PACKAGED.get(name) or self._trained(name))
        data = RECIPES["handwriting" if name in _PACKAGED else name].data
        return Competitor(Evaluator(Exported(model)), data, model.manifest.notes)

    def _trained(self, name: str) -> Path:
        recipe, folder = RECIPES[name], self.models / name
        options: dict[str, Any] = recipe.options | {recipe.unit: recipe.budget * self.time_scale, "seed": self.seed}
        if not (folder / MANIFEST).exists() or not options.items() <= Manifest.read(folder).notes["settings"].items():
            resume = folder.with_name(f"{name}.checkpoint").exists()
            licence = "Apache-2.0" if recipe.data == "half of grocery" else "MIT"
            train(self._pictures(recipe.data), folder, licence=licence, resume=resume, progress=True, **options)
        return folder.resolve()

    def _pictures(self, data: TrainingSet) -> Sequence[LabelledPicture]:
        if data == "half of grocery":
            return self.grocery.training
        return self.omniglot.background if data == "background" else self.omniglot.minimal(int(data[-1]))
