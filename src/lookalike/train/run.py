"""One training run from end to end: pictures in, model folder out."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from torch import nn

from lookalike.core.sampling import evenly_by_label
from lookalike.datasets.given import LabelledPictures
from lookalike.datasets.labelled import LabelledPicture
from lookalike.datasets.omniglot import unpacked, without_test_parts
from lookalike.datasets.splits import Split, split_classes
from lookalike.errors import InputError, ModelError
from lookalike.evaluation.metrics import tie_fair_credit
from lookalike.files import check_folder
from lookalike.models.folders import check_destination
from lookalike.models.publish import publish_model
from lookalike.train.data.dataset import Dataset
from lookalike.train.data.kinds import detect_kind
from lookalike.train.data.sources import read_classes
from lookalike.train.export import export_graphs
from lookalike.train.hardware import open_hardware
from lookalike.train.loop.diagnosis import weak_result
from lookalike.train.loop.history import History
from lookalike.train.loop.trainer import Trainer
from lookalike.train.loop.validation import Validation
from lookalike.train.network import Network
from lookalike.train.report import write_report
from lookalike.train.result import TrainingResult, checkpoint_of
from lookalike.train.settings import Settings

REPORT = "report.html"
_CALIBRATION_PICTURES = 300


def check_output(out: Path, *, resume: bool) -> None:
    """Refuse a run that could not be written, or that would replace something."""
    checkpoint = checkpoint_of(out)
    check_destination(out, REPORT)
    check_folder(out.parent)  # for the checkpoint and the scratch files
    if checkpoint.exists() and not resume:
        raise InputError(f"{checkpoint} holds an unfinished run. Add --resume to go on, or delete it.")
    if resume and not checkpoint.exists():
        raise InputError(f"There is no {checkpoint} to resume from. Leave out --resume to start a new run.")
    out.parent.mkdir(parents=True, exist_ok=True)


@dataclass(frozen=True)
class Run:
    out: Path
    name: str
    licence: str
    report: bool
    progress: bool

    def execute(self, data: LabelledPictures, settings: Settings, own_encoder: nn.Module | None) -> TrainingResult:
        if own_encoder is not None and not isinstance(own_encoder, nn.Module):
            raise InputError(f"encoder must be a name or a torch.nn.Module; got {type(own_encoder).__name__}.")
        with contextlib.ExitStack() as stack:
            if isinstance(data, str | os.PathLike):
                data = stack.enter_context(unpacked(without_test_parts(Path(data))))
            classes = read_classes(data)
            split = split_classes(
                classes.pictures, validation=settings.validation, test=settings.test, seed=settings.seed
            )
            is_own = own_encoder is not None
            kind = detect_kind(classes, own_encoder=is_own) if settings.kind == "auto" else settings.kind
            settings = settings.suited_to(kind, own_encoder=is_own)
            hardware = stack.enter_context(open_hardware(settings.precision))
            stack.enter_context(torch.random.fork_rng([hardware.device] if hardware.device.type == "cuda" else []))
            torch.manual_seed(settings.seed)
            network = Network(settings, own_encoder)

            def dataset(pictures: list[LabelledPicture]) -> Dataset:
                scratch = stack.enter_context(tempfile.TemporaryFile(dir=self.out.parent))
                return Dataset(classes.only(pictures), network.preprocessing, scratch)

            with _progress_display(quiet=not (self.progress and hardware.is_main)) as watch:
                training = dataset(split.training)
                held_out, test = (dataset(side) if side else None for side in (split.validation, split.test))
                validation = Validation(held_out or training, settings.seed)
                if own_encoder is not None:  # find out before training, not after it
                    export_graphs(network, 1, validation.pixels)
                trainer = Trainer(network, training, validation, settings, hardware, checkpoint_of(self.out))
                history = trainer.run(watch)
            test_accuracy = None
            if hardware.is_main:
                test_accuracy = self._finish(trainer, split, Validation(test, settings.seed) if test else None)
            kept = history.checks[history.best] if held_out and hardware.is_main else {}
            return TrainingResult(
                folder=self.out,
                accuracy=kept.get("accuracy"),
                chance=validation.chance if kept else None,
                ci95=kept.get("ci95"),
                equal_error_rate=kept.get("equal_error_rate"),
                test_accuracy=test_accuracy,
                steps=history.step,
                epochs=trainer.epoch,
                seconds=history.seconds,
                stopped=history.stopped or "the budget was spent",
                warnings=tuple(history.warnings),
                report=self.out / REPORT if self.report and hardware.is_main else None,
                wrote_model=hardware.is_main,
            )

    def _finish(self, trainer: Trainer, split: Split, test: Validation | None) -> float | None:
        """Export the best weights, and return the exported model's accuracy on the test classes."""
        network, history, settings = trainer.network, trainer.history, trainer.settings
        if history.faulted and not history.best:
            checkpoint_of(self.out).unlink(missing_ok=True)
            raise ModelError(f"No model was written, since nothing had been learnt yet. {history.warnings[-1]}")
        if not history.best:
            history.warn("No check beat the starting weights on the validation classes, so those were kept.")
        if split.validation and (warning := weak_result(history, trainer.validation)):
            history.warn(warning)
        assert settings.views
        encoder, head = export_graphs(network, settings.views, trainer.validation.pixels)
        listed = ((picture.label, picture.image) for picture in split.validation or split.training)
        labels, pictures = zip(*evenly_by_label(listed, _CALIBRATION_PICTURES, fewest=4), strict=True)
        notes = _notes(trainer, split)
        model = publish_model(
            self.out,
            name=self.name,
            licence=self.licence,
            preprocessing=network.preprocessing,
            encoder=encoder,
            head=network.method.head,
            pooling=network.method.pooling,
            head_graph=head,
            temperature=network.method.temperature,
            pictures=pictures,
            labels=labels,
            notes=notes,
        )
        (self.out / REPORT).unlink(missing_ok=True)
        if self.report:
            measurement = trainer.validation.measure(network, torch.device("cpu"))
            write_report(self.out / REPORT, self.name, notes, history, trainer.validation, measurement)
        checkpoint_of(self.out).unlink(missing_ok=True)
        if test is None:
            return None
        vectors = model.embed([split.test[index].image for index in test.chosen[test.labels >= 0]])
        scores = (model.head.compare(vectors[task[:, 0]], vectors[task[:, 1]]) for task in test.tasks)
        return float(np.concatenate([tie_fair_credit(each, np.arange(len(each))) for each in scores]).mean())


@contextlib.contextmanager
def _progress_display(*, quiet: bool) -> Iterator[Callable[[float, History], None]]:
    console = Console(stderr=True, quiet=quiet)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, refresh_per_second=2, disable=quiet, transient=True) as bar:
        task = bar.add_task("Reading the pictures", total=1)
        told = 0

        def watch(spent: float, history: History) -> None:
            nonlocal told
            recent = history.losses[-20:]
            line = f"step {history.step:,}" + (f", loss {np.mean(recent):.3f}" if recent else "")
            line += f", one-shot {history.checks[-1]['accuracy']:.1%}" if history.checks else ""
            if history.checks and (errors := history.checks[-1]["equal_error_rate"]) is not None:
                line += f", equal errors {errors:.1%}"
            bar.update(task, completed=spent, description=line)
            if len(history.checks) > told and not console.is_terminal:  # a log gets a line a check
                console.print(f"{spent:4.0%} {line}")
            told = len(history.checks)

        yield watch


def _notes(trainer: Trainer, split: Split) -> dict[str, Any]:
    """How the model was made, for its manifest."""
    history = trainer.history
    return {
        "settings": asdict(trainer.settings),
        "classes": {side: len({picture.label for picture in pictures}) for side, pictures in vars(split).items()},
        "hard_negatives": sum(map(len, trainer.dataset.negatives)),
        "held_out_groups": sorted({p.group or "" for p in split.validation} - {p.group or "" for p in split.training}),
        "hardware": trainer.hardware.describe(),
        "seconds": round(history.seconds, 1),
        "steps": history.step,
        "epochs": round(trainer.epoch, 2),
        "pictures_seen": history.pictures,
        "validation_accuracy": round(history.checks[history.best]["accuracy"], 4) if split.validation else None,
    }
