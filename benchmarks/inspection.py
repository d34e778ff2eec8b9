"""Inspection: speed beside patch matching as published, accuracy, and a 20-megapixel photo.

python benchmarks/inspection.py speed [--good 200]    # needs torch and transformers
python benchmarks/inspection.py accuracy              # on the held-out pictures
python benchmarks/inspection.py tuning                # on the others, with the constants of inspection/calibration.py
python benchmarks/inspection.py large
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from common import LOOKALIKE, machine, run_measured, spaced, target, unpacked
from PIL import Image, ImageDraw

from lookalike import Inspector, Model, Region
from lookalike.evaluation.inspection.layout import Category
from lookalike.evaluation.metrics import Roc
from lookalike.images import picture_size
from lookalike.inspection import Inspection

SETS = ("bottle", "commutator", "juice", "tile", "ultrasound")
HELD_OUT = 40  # good test pictures of each set, and as many defective ones
COLUMNS = ("auroc", "located", "caught", "alarms", "named")


def published(good: list[Path]) -> Callable[[list[Path]], list[float]]:
    """AnomalyDINO (Damm et al. 2025) without its masks and turns: the last block at 448 pixels, in PyTorch."""
    import torch
    from peer import MODEL

    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

    @torch.inference_mode()
    def patches(file: Path) -> torch.Tensor:
        pixels = torch.tensor(np.array(Image.open(file).convert("RGB").resize((448, 448)))) / 255
        states = MODEL(((pixels - mean) / spread).permute(2, 0, 1)[None]).last_hidden_state
        return torch.nn.functional.normalize(states[0, 1:])

    bank = torch.cat([patches(file) for file in good])
    return lambda files: [float((1 - (patches(file) @ bank.T).amax(1)).topk(10).values.mean()) for file in files]


def speed(many: int, count: int) -> None:
    category, model = Category.read(unpacked("inspection/bottle")), Model.load()
    queries, few, large = category.faulty[:count], Inspector(model=model), Inspector(model=model)
    few.add_good(*category.good[:8])
    files = category.good + category.sound
    large.add_good(*(Image.open(files[n % len(files)]).rotate(90 * (n // len(files))) for n in range(many)))
    systems = {"published": published(category.good[:8]), "8": few.inspect_many, str(many): large.inspect_many}
    times = {}
    for name, system in systems.items():
        system(queries[:1])  # fits it; only good pictures are ever cached
        wall, processor = time.perf_counter(), time.process_time()
        system(queries)
        times[name] = time.perf_counter() - wall
        processor = time.process_time() - processor
        print(f"{name:>10}: {count / times[name]:.2f} pictures a second, {processor / count:.2f} s of a core each")
    target("Pictures a second, over patch matching as published", times["published"] / times["8"], at_least=2)
    target(f"Time a picture with {many} good ones, over that with 8", times[str(many)] / times["8"], at_most=1.5)


def is_located(result: Inspection, mask: np.ndarray) -> bool:
    """Whether the hottest point lies within 2% of the longer side from the defect."""
    from scipy.spatial.distance import cdist

    cell = np.argwhere(result.heat == result.heat.max())[:1]
    return (
        cdist((cell + 0.5) * np.divide(mask.shape, result.heat.shape), np.argwhere(mask)).min() <= max(mask.shape) / 50
    )


def trials(category: Category, model: Model, shots: int, is_tuning: bool, levels: list) -> Iterator[list[float]]:
    """A row of `COLUMNS` for each of two draws. `levels` gains the logarithms of the sound parts' levels."""
    sound, faulty = (
        [file for file in files if (file in spaced(files, HELD_OUT)) != is_tuning]
        for files in (category.sound, category.faulty)
    )
    masks = {file: mask for file in faulty if (mask := category.mask(file, picture_size(file))).any()}
    rng = np.random.default_rng(0)
    for _ in range(2):
        inspector, drawn = Inspector(model=model), list(rng.permutation(category.good))
        inspector.add_good(*drawn[:shots])
        fine, bad = inspector.inspect_many(sound + drawn[shots:] * is_tuning), inspector.inspect_many(faulty)
        centre = inspector._view._standard.calibration.centres[0]  # which scores are measured in
        levels.append(np.log([result.score * centre for result in fine]))
        examples, named = {file.parent.name: file for file in rng.permutation(list(masks))}, [np.nan]
        if shots > 1 and len(examples) > 1:
            for kind, file in examples.items():
                inspector.add_defect(kind, Region(file, Image.fromarray(masks[file]).getbbox()))
            others = inspector.inspect_many([file for file in faulty if file not in examples.values()])
            named = [not r.passed and r.defects[0].label == Path(r.path).parent.name for r in others]
        yield [
            Roc.of(*(np.array([result.score for result in results]) for results in (bad, fine))).auc,
            np.mean([is_located(r, masks[file]) for file, r in zip(faulty, bad, strict=True) if file in masks]),
            *(np.mean([not result.passed for result in results]) for results in (bad, fine)),
            np.mean(named),
        ]


def accuracy(sets: list[str], shot_counts: list[int], is_tuning: bool) -> None:
    model = Model.load()
    print(f"{'':24}", *(f"{column:>8}" for column in COLUMNS))
    for shots in shot_counts:
        rows, levels = [], []
        for name in sets:
            category = Category.read(unpacked(f"inspection/{name}"))
            rows.append(100 * np.mean(list(trials(category, model, shots, is_tuning, levels)), axis=0))
            print(f"{f'{name}, {shots} good':24}", *(f"{value:8.1f}" for value in rows[-1]), flush=True)
        print(
            f"{f'mean, {shots} good':24}",
            *(f"{value:8.1f}" for value in np.ma.masked_invalid(rows).mean(0).filled(np.nan)),
        )
        if is_tuning:
            level, spread = np.mean([np.median(each) for each in levels]), np.mean([each.var() for each in levels])
            print(f"A sound part's level is {np.exp(level):.2f}, with a spread of {spread**0.5:.3f}")


def large() -> None:
    """A drawn plate of brushed metal, 5,472 × 3,648, with a stain 20 pixels wide."""
    with tempfile.TemporaryDirectory() as folder:
        good, stained, report = (Path(folder, name) for name in ("good.jpg", "stained.jpg", "report.html"))
        for seed, file in enumerate((good, stained)):
            grain = np.random.default_rng(seed).normal(150, 9, (1824, 342)).astype(np.uint8)
            plate = Image.fromarray(grain).resize((5472, 3648), Image.Resampling.BICUBIC).convert("RGB")
            if file == stained:
                ImageDraw.Draw(plate).circle((4000, 1000), 10, "#6a625a")
            plate.save(file, quality=92)
        command = [*LOOKALIKE, "inspect", good, stained, "--smallest-defect", 20, "--report", report, "--json"]
        wall, peak = run_measured(["sh", "-c", f'exec "$@" > {folder}/row', "sh", *command], LOOKALIKE_CACHE_MB="0")
        row = json.loads(Path(folder, "row").read_text())
    print(f"{wall:.0f} s for the good photo and the stained one. Threshold {row['threshold']:.2f}, {row['defects']}")
    hits = [
        left < 4000 < right and top < 1000 < bottom for left, top, right, bottom in (d["box"] for d in row["defects"])
    ]
    target("The stain is found, and nothing else", hits == [True], at_least=1)
    target("Peak memory in MB", peak, at_most=1000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["speed", "accuracy", "tuning", "large"], nargs="?", default="speed")
    parser.add_argument("--good", type=int, default=200, help="good pictures of the larger inspector, for speed")
    parser.add_argument("--pictures", type=int, default=12, help="how many are timed")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--shots", nargs="+", type=int, default=[8, 1])
    options = parser.parse_args()
    print(machine())
    if options.job == "speed":
        speed(options.good, options.pictures)
    elif options.job == "large":
        large()
    else:
        accuracy(options.sets, options.shots, options.job == "tuning")
