"""Draw scenes, then fit the descriptors' whitening and train the proposer on them. About 15 minutes of one core."""

import argparse
import logging
from pathlib import Path

import numpy as np
import torch

from lookalike.finding.descriptors import WHITENING
from lookalike.finding.features import BLOCKS
from lookalike.finding.proposals import PROPOSER
from lookalike.models import Model
from lookalike.train.finder.export import export
from lookalike.train.finder.fitting import Sample, fit
from lookalike.train.finder.network import Network
from lookalike.train.finder.scenes import DrawnScene, draw_bench, draw_scene
from lookalike.train.finder.surfaces import Material, Pixels
from lookalike.train.finder.whitening import fit_whitening


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grocery", type=Path, help="the Grocery Store Dataset, with iconic/ and train/")
    parser.add_argument("--out", type=Path, default=PROPOSER.parent, help="by default, over the shipped files")
    parser.add_argument("--scenes", type=int, default=660)
    parser.add_argument("--steps", type=int, default=1300)
    options = parser.parse_args(arguments)
    material, model = Material.read(options.grocery), Model.load()

    def encoded(scene: DrawnScene) -> tuple[DrawnScene, Pixels]:
        return scene, model.patch_encoder(BLOCKS).encode(scene.pixels).grid.astype(np.float16)

    scenes = list(model.map(encoded, (draw_scene(material, seed) for seed in range(options.scenes))))
    benches = list(model.map(encoded, (draw_bench(material, seed) for seed in range(options.scenes // 5))))
    options.out.mkdir(parents=True, exist_ok=True)
    np.save(options.out / WHITENING.name, fit_whitening(scenes, model.patch_encoder(BLOCKS)).astype(np.float16))
    torch.manual_seed(0)
    network = Network()
    mixed, long = ([Sample.of(grid, scene.pixels, scene.boxes) for scene, grid in own] for own in (scenes, benches))
    fit(network, mixed, options.steps)
    fit(network, mixed + 3 * long, options.steps // 5, rate=0.4, seed=1)
    export(network, options.out / PROPOSER.name)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main()
