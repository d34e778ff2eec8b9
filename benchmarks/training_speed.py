"""How much longer a plain loop over pairs needs than `lookalike train --method siamese`, and the memory of streaming.

Both train the same encoder, behind the same ink normalisation and distortions, with the weighted-L1 head, on one
thread. They learn from Omniglot's first minimal split, and are measured on the other background alphabets.

    python benchmarks/training_speed.py [speed | memory]
"""

import itertools
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from common import LOOKALIKE, machine, run_measured, target, unpacked
from torch import nn

from lookalike import Model
from lookalike.datasets.labelled import read_labelled
from lookalike.datasets.omniglot import MINIMAL_SPLITS, seeded_runs
from lookalike.images import load_picture
from lookalike.train import train
from lookalike.train.data.augmentation import draw_distortion
from lookalike.train.network import Network
from lookalike.train.reproduce.systems import Exported, System
from lookalike.train.settings import Settings

SECONDS, RATIO, RUNS = 14, 3, 50


class PlainSiamese(nn.Module):
    """The common recipe: 64 pairs a batch, half of them same; Adam at 0.001; 32-bit arithmetic."""

    def __init__(self):
        super().__init__()
        network = Network(Settings(method="siamese").suited_to("drawings"))
        self.preprocessing, self.input_layer, self.encoder = (
            network.preprocessing,
            network.input_layer,
            network.branches[0],
        )
        self.head = network.method  # a freshly initialised nn.Linear would flatter us: it learns far more slowly

    def pixels(self, paths):
        return torch.from_numpy(np.stack([self.preprocessing.apply(load_picture(path)) for path in paths]))

    def step(self, classes, optimiser):
        left, right = [], []
        for index in range(64):
            first, second = random.sample(classes, 2)
            pair = random.sample(first, 2) if index % 2 else (random.choice(first), random.choice(second))
            left.append(pair[0])
            right.append(pair[1])
        distortion = draw_distortion(torch.randint(8, (64,)).repeat(2), 1, torch.device("cpu"))
        a, b = self.train().encoder(self.input_layer(torch.stack(left + right), distortion)).chunk(2)
        loss = nn.functional.binary_cross_entropy_with_logits(self.head.scores(a, b).diagonal(), torch.arange(64.0) % 2)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


class Measured(System):
    def __init__(self, model):
        super().__init__()
        self.model = model.eval()

    @torch.no_grad()
    def describe(self, pictures):
        parts = self.model.pixels(pictures).split(128)
        return list(torch.cat([self.model.encoder(self.model.input_layer(part)) for part in parts]))

    @torch.no_grad()
    def scores(self, queries, examples, labels):
        return self.model.head.scores(torch.stack(queries), torch.stack(examples)).numpy()


def plain_ratio(pictures, tasks, goal, seconds):
    """The last multiple of our time at which the plain loop is seen to be short of the goal: a lower bound."""
    random.seed(0)
    torch.manual_seed(0)
    model = PlainSiamese()
    by_class = itertools.groupby(pictures, key=lambda picture: picture.label)
    classes = [list(model.pixels([picture.path for picture in pictures])) for _, pictures in by_class]
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    for ratio in range(1, RATIO + 1):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            model.step(classes, optimiser)
        accuracy = Measured(model).recognition(tasks).accuracy
        print(f"plain loop  {ratio * seconds:5.0f} s  {accuracy:.1%}", flush=True)
        if accuracy >= goal:
            return ratio - 1
    return RATIO


def speed(scratch):
    torch.set_num_threads(1)
    background = read_labelled(unpacked("omniglot/images_background"))
    seen, unseen = ([p for p in background if (p.group in MINIMAL_SPLITS[1]) == side] for side in (True, False))
    tasks = seeded_runs(unseen, RUNS)
    result = train(seen, scratch, method="siamese", minutes=SECONDS / 60, views=1, validation=0, report=False)
    ours = Exported(Model.load(scratch, cache=False)).recognition(tasks).accuracy
    print(f"lookalike   {result.seconds:5.0f} s  {ours:.1%}", flush=True)
    ratio = plain_ratio(seen, tasks, ours, result.seconds)
    return target(f"Time to our accuracy, plain loop over ours (cut off at {RATIO})", ratio, at_least=RATIO)


def memory(scratch):
    """Omniglot at 320 pixels in colour is 5.9 GB of training pictures."""
    options = ["--kind", "photos", "--encoder", "fast", "--size", 320, "--ways", 8, "--minutes", 0.2, "--no-report"]
    data = unpacked("omniglot/images_background")
    _, peak = run_measured([*LOOKALIKE, "train", data, "--out", scratch / "large", *options])
    return target("Peak memory on 5.9 GB of pictures, MB", peak, at_most=4000)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not (memory if sys.argv[1:] == ["memory"] else speed)(Path(folder)))
