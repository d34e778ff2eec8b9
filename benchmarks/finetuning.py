"""What fine-tuning gains over the frozen default at 5 shots, and what each ingredient adds.

    python benchmarks/finetuning.py [targets] [head] [encoder] [unseen] [--draws N]

Blood: seeded draws of examples from the files that are not held out, against the 200 held-out ones.
Grocery: train/ against test/. Unlabelled pictures are never the queries.
"""

import argparse
import csv
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import common
import numpy as np
import torch

from lookalike import Model
from lookalike.core.arrays import unit
from lookalike.core.examples import Examples
from lookalike.evaluation.systems import Scorer
from lookalike.models.catalogue import LIGHT, PRETRAINED
from lookalike.models.heads import Head
from lookalike.tasks.recognition import Rule
from lookalike.train.finetune.encoder import Encoder
from lookalike.train.finetune.material import Material
from lookalike.train.finetune.settings import Settings
from lookalike.train.finetune.tuners import HeadTuner
from lookalike.train.hardware import open_hardware

SHOTS = 5
PLAIN = {"augment": 0, "entropy": 0, "scoring": "cosine"}
HEAD_ROWS = {
    "Class means, cosine": PLAIN | {"tune": "nothing"},
    "Softmax head from random weights": PLAIN | {"start": "random", "logits": "dot"},
    "... started from the means": PLAIN | {"logits": "dot"},
    "... with entropy (unlabelled)": {"augment": 0, "scoring": "cosine", "logits": "dot"},
    "... and cosine logits (unlabelled)": {"augment": 0, "scoring": "cosine"},
    "... and the gallery's metric (unlabelled)": {"augment": 0},
    "... and views (unlabelled)": {"whiten": False},
    "... and whitening (unlabelled)": {},
    "... without entropy: --tune head": {"entropy": 0},
    "Whitening alone: --tune nothing": {"tune": "nothing"},
}
ENCODER_ROWS = ["--tune blocks", "--unlabelled", "--start random", "--logits dot", "--no-whiten"]


@dataclass(frozen=True)
class Task:
    examples: common.Pictures
    queries: common.Pictures
    unlabelled: list[Path]


def flat(pictures: common.Pictures) -> tuple[list[Path], np.ndarray]:
    pairs = [(file, label) for label in sorted(pictures) for file in pictures[label]]
    return [file for file, _ in pairs], np.array([label for _, label in pairs])


def blood(draw: int) -> Task:
    rng = np.random.default_rng(draw)
    shuffled = {label: list(rng.permutation(files)) for label, files in common.for_tuning("blood", 75).items()}
    unlabelled = [file for files in shuffled.values() for file in files[SHOTS : SHOTS + 25]]
    return Task({label: files[:SHOTS] for label, files in shuffled.items()}, common.held_out("blood"), unlabelled)


def grocery() -> Task:
    queries = common.held_out("grocery")
    others = sorted(set(flat(common.by_label("grocery/test"))[0]) - set(flat(queries)[0]))
    return Task(common.by_label("grocery/train"), queries, others)


def accuracy(model: Model, task: Task) -> float:
    queries, truth = flat(task.queries)
    results = common.enrolled(model, task.examples).recognize_many(queries, closed_set=True)
    return 100 * np.mean(truth == [result.label for result in results])


def projected_accuracy(model: Model, task: Task, head: Head, projection: np.ndarray) -> float:
    def embed(files: list[Path]) -> np.ndarray:
        return unit(model.embed(files) @ projection)

    (files, labels), (queries, truth) = flat(task.examples), flat(task.queries)
    enrolled = Examples.group(embed(files), labels)
    scorer = Scorer.fit(replace(Rule.of(model), head=head), enrolled)
    return 100 * np.mean(enrolled.names[scorer.scores(embed(queries)).argmax(1)] == truth)


@contextmanager
def tuned(task: Task, flags: str = "") -> Iterator[tuple[Model, float, float, float]]:
    """Run the command, and yield its model, its minutes by the clock and of CPU, and its peak memory in GB."""
    with tempfile.TemporaryDirectory() as scratch:
        listed, pool, out = (Path(scratch, name) for name in ("examples.csv", "pool", "model"))
        with listed.open("w", newline="") as stream:
            csv.writer(stream).writerows([("path", "label"), *zip(*flat(task.examples), strict=True)])
        arguments = flags.split()
        if flags == "--unlabelled":
            pool.mkdir()
            for index, file in enumerate(task.unlabelled):
                (pool / f"{index}{file.suffix}").write_bytes(file.read_bytes())
            arguments.append(str(pool))
        before = sum(os.times()[2:4])
        wall, peak = common.run_measured([*common.LOOKALIKE, "finetune", listed, "--out", out, *arguments])
        yield Model.load(out), wall / 60, (sum(os.times()[2:4]) - before) / 60, peak / 1024


def targets(frozen: Model, draws: int) -> bool:
    whole_grocery = Task(common.by_label("grocery/train"), common.by_label("grocery/test"), [])
    steel = Task(common.for_tuning("steel", SHOTS), common.held_out("steel"), [])
    is_met = True
    for name, tasks in (("grocery", [whole_grocery]), ("blood", [blood(draw) for draw in range(draws)])):
        rows = []
        for task in tasks:
            with tuned(task) as (model, minutes, cpu_minutes, peak):
                before, after = accuracy(frozen, task), accuracy(model, task)
                print(f"{name}: {before:.1f} to {after:.1f}; check: {model.manifest.notes['check']}", flush=True)
                print(f"  {minutes:.1f} minutes, and {cpu_minutes:.1f} of CPU")
                if name == "grocery":
                    print(f"  held-out queries: {accuracy(frozen, grocery()):.1f} to {accuracy(model, grocery()):.1f}")
                if task is tasks[0]:
                    print(f"  steel, not tuned on: {accuracy(frozen, steel):.1f} to {accuracy(model, steel):.1f}")
            rows.append((after - before, cpu_minutes, peak))
        gains, times, peaks = zip(*rows, strict=True)
        is_met &= common.target(f"{name}: points over the frozen default", float(np.mean(gains)), at_least=3)
        is_met &= common.target(f"{name}: CPU minutes", max(times), at_most=10)
        is_met &= common.target(f"{name}: peak GB", max(peaks), at_most=4)
    return is_met


def head_accuracies(frozen: Model, task: Task) -> list[float]:
    """The rows share the frozen encoder, so each one's projection is applied to its vectors, as the graph would."""
    material = Material.read(task.examples, task.unlabelled)
    encoder, figures = Encoder(PRETRAINED[LIGHT].recipe), [accuracy(frozen, task)]
    tuners: dict[float, HeadTuner] = {}
    with open_hardware("auto") as hardware:
        for options in HEAD_ROWS.values():
            settings = Settings.from_options({"tune": "head"} | options)
            if settings.augment not in tuners:
                tuners[settings.augment] = fresh = HeadTuner(encoder, material, settings, hardware, lambda _: None)
                fresh.pool_vectors = torch.from_numpy(frozen.embed(task.unlabelled))
                fresh.pretrained = torch.from_numpy(frozen.embed(list(material.pixels)))
            tuner = tuners[settings.augment]
            tuner.settings = settings
            projection = tuner.fit(torch.arange(len(material.labels)), 1).projection.numpy()
            figures.append(projected_accuracy(frozen, task, Head(settings.scoring), projection))
    return figures


def head_table(frozen: Model, draws: int) -> None:
    on_blood = np.mean([head_accuracies(frozen, blood(draw)) for draw in range(draws)], axis=0)
    print("| Head alone | Blood | Grocery |\n|---|---|---|")
    for row in zip(["Frozen", *HEAD_ROWS], on_blood, head_accuracies(frozen, grocery()), strict=True):
        print("| {} | {:.1f} | {:.1f} |".format(*row), flush=True)


def encoder_table(draws: int) -> None:
    print("| Change from the defaults | Blood | CPU minutes |\n|---|---|---|")
    for flags in ENCODER_ROWS:
        rows = []
        for task in map(blood, range(draws)):
            with tuned(task, flags) as (model, _, minutes, _):
                rows.append((accuracy(model, task), minutes))
        print("| {} | {:.1f} | {:.1f} |".format(flags, *np.mean(rows, axis=0)), flush=True)


def unseen(frozen: Model, task: Task) -> None:
    """Tune on half of the labels. The others come as unknown pictures, and then as new labels."""
    known = sorted(task.examples)[::2]
    half = Task({label: task.examples[label] for label in known}, task.queries, [])
    queries, truth = flat(task.queries)
    is_known = np.isin(truth, known)
    strangers = common.spaced([file for file in task.unlabelled if file.parent.name not in known], 50)
    with tuned(half) as (model, *_):
        for name, each in (("frozen", frozen), ("tuned", model)):
            print(f"{name}: with the other labels added, accuracy {accuracy(each, task):.1f}")
            gallery = common.enrolled(each, half.examples)
            for way, unknown in (("as it comes", None), (f"calibrated on {len(strangers)} unknown ones", strangers)):
                gallery.calibrate(unknown=unknown, false_accept_rate=0.1)
                named = np.array([result.label or "" for result in gallery.recognize_many(queries)])
                found, let_in = np.mean((named == truth)[is_known]), np.mean(named[~is_known] != "")
                print(f"  {way}: found {found:.0%}, false accepts {let_in:.0%} (10% asked)", flush=True)


def main() -> None:
    parts = ["targets", "head", "encoder", "unseen"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help="By default, all.")
    parser.add_argument("--draws", type=int, default=3, help="Of blood's examples.")
    arguments = parser.parse_args()
    chosen, frozen = arguments.parts or parts, Model.load()
    if not set(chosen) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    print(common.machine())
    is_met = "targets" not in chosen or targets(frozen, arguments.draws)
    if "head" in chosen:
        head_table(Model.load(LIGHT), arguments.draws)
    if "encoder" in chosen:
        encoder_table(arguments.draws)
    if "unseen" in chosen:
        for name, task in (("blood", blood(0)), ("grocery", grocery())):
            print(name)
            unseen(frozen, task)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
