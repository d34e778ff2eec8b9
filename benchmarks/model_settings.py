"""The measurements behind the fixed numbers of the default model and of its heat maps, on the tuning pictures alone.

    python benchmarks/model_settings.py [recipe] [int8] [heat] [--each N]

recipe  One-shot accuracy and processor time of the default `Recipe`, and of one change at a time.
int8    How far int8 vectors lie from float ones, for each block's MLP kept in float: `Checkpoint.float_layers`.
heat    The cosine of each patch to its best counterpart, in pairs of one object and of two: `lookalike.explanation`.
"""

import argparse
import time
from dataclasses import replace

import common
import numpy as np

from lookalike import Model
from lookalike.core.arrays import unit
from lookalike.core.examples import Examples
from lookalike.evaluation.systems import Scorer
from lookalike.images import load_picture
from lookalike.models.catalogue import LIGHT, PRETRAINED
from lookalike.models.dinov2 import Recipe
from lookalike.models.dinov2.checkpoints import DEPTH
from lookalike.models.preprocessing import Preprocessing
from lookalike.models.runtime import open_session
from lookalike.tasks.recognition import Rule

RULE = Rule.of(Model.load(LIGHT))
MOST_LABELS = 27
CHANGES = [
    {},
    {"size": 224, "kept_patches": None},
    {"size": 140, "kept_patches": 56},
    {"kept_patches": 80},
    {"middle_block": 6},
    {"middle_block": 10},
    {"centre_spread": 1e6},
]


def embed(recipe: Recipe, files: list, *, int8: bool = True) -> tuple[np.ndarray, float]:
    """The vectors, and the processor seconds that the network takes for one."""
    session = open_session(replace(PRETRAINED[LIGHT], recipe=recipe).build(int8=int8))
    pixels = [Preprocessing(recipe.size).apply(load_picture(file))[None] for file in files]
    start = time.process_time()
    vectors = np.vstack([session.run(["vector"], {"pixels": picture})[0] for picture in pixels])
    return vectors, (time.process_time() - start) / len(files)


def one_shot_accuracy(vectors: np.ndarray, each: int) -> float:
    """`vectors` holds `each` pictures of a label in a row. Every one is the example in its turn."""
    labels, places = np.divmod(np.arange(len(vectors)), each)
    right = []
    for place in range(each):
        scorer = Scorer.fit(RULE, Examples.group(vectors[places == place], labels[places == place]))
        right.append(scorer.scores(vectors[places != place]).argmax(1) == labels[places != place])
    return 100 * float(np.mean(right))


def recipes(usual: Recipe, each: int) -> None:
    sets = {}
    for name in ("steel", "blood", "grocery"):
        pictures = [files[:each] for files in common.for_tuning(name, each).values() if len(files) >= each]
        sets[name] = [file for files in pictures[:: -(-len(pictures) // MOST_LABELS)] for file in files]
    ends = np.cumsum([len(files) for files in sets.values()])[:-1]
    print(f"{'':40}{''.join(f'{name:>9}' for name in sets)}  ms a picture")
    for change in CHANGES:
        vectors, seconds = embed(replace(usual, **change), [file for files in sets.values() for file in files])
        figures = "".join(f"{one_shot_accuracy(part, each):9.1f}" for part in np.split(vectors, ends))
        print(f"{change or 'the default'!s:40}{figures}{1000 * seconds:14.0f}", flush=True)


def float_layers(usual: Recipe) -> None:
    sets = [
        common.for_tuning("steel"),
        common.for_tuning("objects"),
        common.by_label("omniglot/images_background/Greek"),
    ]
    files = [next(iter(pictures.values()))[0] for pictures in sets]
    exact, _ = embed(usual, files, int8=False)
    print(f"{'1 - cosine, with this in float':40}    steel   object  drawing")
    for layers in [(), *((f"encoder.layer.{block}.mlp",) for block in range(DEPTH))]:
        vectors, _ = embed(replace(usual, checkpoint=replace(usual.checkpoint, float_layers=layers)), files)
        errors = "".join(f"{error:9.4f}" for error in 1 - (vectors * exact).sum(1))
        print(f"{''.join(layers) or 'nothing':40}{errors}", flush=True)


def counterparts(model: Model) -> None:
    grids = [[unit(model.patches(file)) for file in files[:2]] for files in common.for_tuning("objects").values()]
    first, second = ([grid.reshape(-1, grid.shape[-1]) for grid in side] for side in zip(*grids, strict=True))
    for name, others in (("one object", second), ("two objects", second[1:] + second[:1])):
        best = np.hstack([(ours @ theirs.T).max(1) for ours, theirs in zip(first, others, strict=True)])
        print(f"{name:12} 10%, 50% and 90% of patches lie below {np.quantile(best, [0.1, 0.5, 0.9]).round(2)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["recipe", "int8", "heat"])
    parser.add_argument("--model", default=LIGHT, help="A DINOv2 model of the catalogue; for heat, any with patches.")
    parser.add_argument("--each", type=int, default=5, help="Pictures a label.")
    arguments = parser.parse_args()
    parts = {
        "recipe": lambda: recipes(PRETRAINED[arguments.model].recipe, arguments.each),
        "int8": lambda: float_layers(PRETRAINED[arguments.model].recipe),
        "heat": lambda: counterparts(Model.load(arguments.model)),
    }
    if not set(arguments.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    for part in arguments.parts:
        parts[part]()


if __name__ == "__main__":
    main()
