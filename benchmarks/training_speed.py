"""Time to 92% on Omniglot's official runs: `lookalike train --method siamese` against a plain loop over pairs.

Both train the same encoder, behind the same ink normalisation and distortions, with the weighted-L1 head, and look at
a test picture in one orientation. Only training time counts. Also measures the peak memory of streaming.

    python benchmarks/training_speed.py [speed] [memory]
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
from lookalike.datasets.omniglot import open_omniglot
from lookalike.images import load_picture
from lookalike.train import train
from lookalike.train.data.augmentation import draw_distortion
from lookalike.train.networks.network import Network
from lookalike.train.reproduce.protocols import Examiner, as_tasks
from lookalike.train.reproduce.systems import Exported
from lookalike.train.settings import Settings

GOAL, RATIO = 0.92, 3
BUDGETS = (
    7,
    10,
    15,
    22,
    33,
    50,
    75,
    110,
    170,
)  # seconds; each is a fresh run, since the rate's schedule spans the budget
PLAIN_CHECKS = 6


class PlainSiamese(nn.Module):
    """The common recipe: 64 pairs a batch, half of them same; Adam at 0.001; 32-bit arithmetic."""

    def __init__(self):
        super().__init__()
        network = Network(Settings(method="siamese").suited_to("drawings"))
        self.preprocessing, self.front, self.encoder = network.preprocessing, network.front, network.branches[0]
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
        a, b = self.train().encoder(self.front(torch.stack(left + right), distortion)).chunk(2)
        loss = nn.functional.binary_cross_entropy_with_logits(self.head.scores(a, b).diagonal(), torch.arange(64.0) % 2)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    @torch.no_grad()
    def describe(self, pictures):
        return list(torch.cat([self.eval().encoder(self.front(part)) for part in self.pixels(pictures).split(128)]))

    @torch.no_grad()
    def scores(self, queries, examples, labels):
        return self.head.scores(torch.stack(queries), torch.stack(examples)).numpy()


def our_seconds(omniglot, tasks, scratch):
    for budget in BUDGETS:
        result = train(omniglot.background, scratch, method="siamese", minutes=budget / 60, views=1, report=False)
        accuracy = Examiner(Exported(Model.load(scratch, cache=False))).recognition(tasks).accuracy
        print(f"lookalike   {result.seconds:5.0f} s  {accuracy:.1%}", flush=True)
        if accuracy >= GOAL:
            return result.seconds
    raise SystemExit(f"lookalike did not reach {GOAL:.0%}")


def plain_seconds(omniglot, tasks, limit):
    """The last time at which the plain loop is seen to be short of the goal: a lower bound on its time."""
    random.seed(0)
    torch.manual_seed(0)
    model = PlainSiamese()
    by_class = itertools.groupby(omniglot.background, key=lambda picture: picture.label)
    classes = [list(model.pixels([picture.path for picture in pictures])) for _, pictures in by_class]
    optimiser, spent = torch.optim.Adam(model.parameters(), 1e-3), 0.0
    for check in range(1, PLAIN_CHECKS + 1):
        while spent < limit * check / PLAIN_CHECKS:
            start = time.perf_counter()
            model.step(classes, optimiser)
            spent += time.perf_counter() - start
        accuracy = Examiner(model).recognition(tasks).accuracy
        print(f"plain loop  {spent:5.0f} s  {accuracy:.1%}", flush=True)
        if accuracy >= GOAL:
            return limit * (check - 1) / PLAIN_CHECKS
    return spent


def speed(scratch):
    with open_omniglot(unpacked("omniglot")) as omniglot:
        tasks = as_tasks(omniglot.runs)
        ours = our_seconds(omniglot, tasks, scratch / "model")
        plain = plain_seconds(omniglot, tasks, RATIO * ours)
    return target("Time to 92%, plain loop over ours (cut off at 3)", plain / ours, at_least=RATIO)


def memory(scratch):
    """Omniglot at 320 pixels in colour is 5.9 GB of training pictures."""
    options = ["--kind", "photos", "--encoder", "fast", "--size", 320, "--ways", 8, "--minutes", 0.2, "--no-report"]
    data = unpacked("omniglot/images_background")
    _, peak = run_measured([*LOOKALIKE, "train", data, "--out", scratch / "large", *options])
    return target("Peak memory on 5.9 GB of pictures, MB", peak, at_most=4000)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        met = [part(Path(folder)) for part in (speed, memory) if part.__name__ in (sys.argv[1:] or ["speed", "memory"])]
    sys.exit(not all(met))
