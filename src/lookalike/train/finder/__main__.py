"""Draw scenes, then fit the descriptors' whitenings and train the proposer on them. About 15 minutes of one core."""

import argparse
import logging
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from lookalike.models import Model
from lookalike.models.pretrained import FINDING, LIGHT
from lookalike.tasks.finding.features import Patches
from lookalike.train.finder.export import export
from lookalike.train.finder.fitting import Sample, fit
from lookalike.train.finder.network import Network
from lookalike.train.finder.scenes import SIDE, DrawnScene, draw_bench, draw_scene
from lookalike.train.finder.surfaces import Material
from lookalike.train.finder.whitening import fit_whitenings

_WHITENED = 400  # scenes


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grocery", type=Path, help="the Grocery Store Dataset, with iconic/ and train/")
    parser.add_argument("--out", type=Path, default=FINDING.proposer.parent, help="by default, over the shipped files")
    parser.add_argument("--scenes", type=int, default=660)
    parser.add_argument("--steps", type=int, default=1300)
    options = parser.parse_args(arguments)
    material, model = Material.read(options.grocery), Model.load(LIGHT)
    encoder = model.patch_encoder(FINDING.blocks)

    def encoded(scene: DrawnScene) -> tuple[DrawnScene, Patches]:
        return scene, Patches.of(Image.fromarray(scene.pixels), (SIDE // encoder.stride,) * 2, encoder, FINDING)

    scenes = list(model.map(encoded, (draw_scene(material, seed) for seed in range(options.scenes))))
    benches = list(model.map(encoded, (draw_bench(material, seed) for seed in range(options.scenes // 5))))
    options.out.mkdir(parents=True, exist_ok=True)
    for file, whitening in zip(FINDING.whitenings, fit_whitenings(scenes[:_WHITENED], encoder), strict=True):
        np.savez(options.out / file.name, **{name: array.astype(np.float16) for name, array in vars(whitening).items()})
    torch.manual_seed(0)
    network = Network()
    mixed, long = ([Sample.of(p.appearance, p.pixels, scene.boxes) for scene, p in own] for own in (scenes, benches))
    fit(network, mixed, options.steps)
    fit(network, mixed + 3 * long, options.steps // 5, rate=0.4, seed=1)
    export(network, options.out / FINDING.proposer.name)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main()
