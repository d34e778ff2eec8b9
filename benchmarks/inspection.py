"""Inspection: accuracy, what each step adds, speed beside patch matching as published, and a 20-megapixel photo.

python benchmarks/inspection.py accuracy [--turned]   # on 40 good and 40 defective pictures of each set
python benchmarks/inspection.py ablation              # on the other pictures, which no setting was chosen on
python benchmarks/inspection.py speed [--good 200]    # needs torch and transformers
python benchmarks/inspection.py large
"""

import argparse
import json
import tempfile
import time
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import LOOKALIKE, machine, run_measured, spaced, target, unpacked
from PIL import Image, ImageDraw
from sklearn.metrics import roc_auc_score

from lookalike import Inspector, Model, Region
from lookalike.evaluation.inspection.layout import Category
from lookalike.images import picture_size
from lookalike.inspection import GOOD, Inspection

SETS = dict.fromkeys(("bottle", "commutator", "juice", "tile", "ultrasound"), "inspection")
SETS |= dict.fromkeys(("tire", "transistor"), "parts")
TESTED = 40  # good test pictures of each set, and as many defective ones
COLUMNS = ("auroc", "located", "caught", "alarms", "named")
WITHOUT = {
    "nothing": {},
    "whitening": {"shrinkage": 1e3},
    "smoothing": {"blur": 0.1},
    "places": {"place_weight": 0.0},
    "colour": {"colour_weight": 0.0},
}


def read(name: str) -> tuple[Category, list[Path], list[Path]]:
    """A set, with its good and its defective test pictures."""
    category = Category.read(unpacked(f"{SETS[name]}/{name}"))
    return category, *([f for f, kind in category.tested.items() if (kind == GOOD) == side] for side in (True, False))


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
    (category, sound, faulty), model = read("bottle"), Model.load(Inspector.DEFAULT_MODEL)
    queries, few, large = faulty[:count], Inspector(model=model), Inspector(model=model)
    few.add_good(*category.good[:8])
    files = category.good + sound
    large.add_good(*(Image.open(files[n % len(files)]).rotate(90 * (n // len(files))) for n in range(many)))
    systems = {"published": published(category.good[:8]), "8": few.inspect_many, str(many): large.inspect_many}
    times, work = {}, {}
    for name, system in systems.items():
        system(queries[:1])  # fits it; only good pictures are ever cached
        wall, processor = time.perf_counter(), time.process_time()
        system(queries)
        times[name] = time.perf_counter() - wall
        work[name] = time.process_time() - processor
        print(f"{name:>10}: {count / times[name]:.2f} pictures a second, {work[name] / count:.2f} s of a core each")
    target("Pictures a second, over patch matching as published", times["published"] / times["8"], at_least=2)
    target(f"CPU time a picture with {many} good ones, over that with 8", work[str(many)] / work["8"], at_most=1.5)


def is_located(result: Inspection, mask: np.ndarray) -> bool:
    """Whether the highest point lies within 2% of the longer side from the defect."""
    from scipy.spatial.distance import cdist

    cell = np.argwhere(result.heat == result.heat.max())[:1]
    return (
        cdist((cell + 0.5) * np.divide(mask.shape, result.heat.shape), np.argwhere(mask)).min() <= max(mask.shape) / 50
    )


def turned(file: Path) -> Image.Image:
    """At an angle that the file's name decides, within a circle on grey."""
    picture, mask = Image.open(file).convert("RGB"), Image.new("1", picture_size(file))
    ImageDraw.Draw(mask).circle((mask.width / 2, mask.height / 2), 0.47 * min(mask.size), 1)
    angle = zlib.crc32(f"{file.parent.name}/{file.name}".encode()) % 360
    return Image.composite(picture.rotate(angle, Image.Resampling.BICUBIC), Image.new("RGB", mask.size, "grey"), mask)


def remembering(model: Model) -> Model:
    """The same pictures are asked about again and again, so keep their patches."""
    encoder, patches = model.patch_encoder(model.profile.patches.blocks), {}
    encode = encoder.encode
    encoder.encode = lambda pixels: (
        patches.get(key := hash(pixels.tobytes())) or patches.setdefault(key, encode(pixels))
    )
    return model


def accuracy(sets: list[str], shot_counts: list[int], is_turned: bool) -> None:
    rows, shown = {shots: [] for shots in shot_counts}, turned if is_turned else Path
    print(f"{'':24}", *(f"{column:>8}" for column in COLUMNS))
    for name in sets:
        category, *tested = read(name)
        model, (sound, faulty) = remembering(Model.load(Inspector.DEFAULT_MODEL)), (spaced(f, TESTED) for f in tested)
        masks = {f: mask for f in faulty if (mask := category.mask(f, picture_size(f))) is not None and mask.any()}
        masks = {} if is_turned else masks
        for shots in shot_counts:
            rng, draws = np.random.default_rng(0), []
            for _ in range(2):
                inspector = Inspector(model=model)
                inspector.add_good(*map(shown, rng.permutation(category.good)[:shots]))
                fine, bad = (inspector.inspect_many(map(shown, files)) for files in (sound, faulty))
                located = [is_located(r, masks[file]) for file, r in zip(faulty, bad, strict=True) if file in masks]
                examples, named = {file.parent.name: file for file in rng.permutation(list(masks))}, []
                if shots > 1 and len(examples) > 1:
                    for kind, file in examples.items():
                        inspector.add_defect(kind, Region(file, Image.fromarray(masks[file]).getbbox()))
                    named = list(map(is_named, inspector.inspect_many(f for f in faulty if f not in examples.values())))
                shares = located, [not r.passed for r in bad], [not r.passed for r in fine], named
                draws.append([auroc(fine, bad), *(np.mean(each or np.nan) for each in shares)])
            rows[shots].append(100 * np.mean(draws, axis=0))
            print(f"{f'{name}, {shots} good':24}", *(f"{value:8.1f}" for value in rows[shots][-1]), flush=True)
    for shots, each in rows.items():
        print(f"{f'mean, {shots} good':24}", *(f"{v:8.1f}" for v in np.ma.masked_invalid(each).mean(0).filled(np.nan)))


def auroc(fine: list[Inspection], bad: list[Inspection]) -> float:
    return roc_auc_score([0] * len(fine) + [1] * len(bad), [result.score for result in fine + bad])


def is_named(result: Inspection) -> bool:
    return not result.passed and (result.defects[0].label or result.defects[0].perhaps) == Path(result.path).parent.name


def ablation(sets: list[str], shots: int) -> None:
    """AUROC with one step taken out."""
    print(f"{f'{shots} good, without':24}", *(f"{step:>10}" for step in WITHOUT))
    rows = []
    for name in sets:
        category, *tested = read(name)
        sound, faulty = ([file for file in files if file not in spaced(files, TESTED)] for files in tested)
        if faulty:
            model, row = remembering(Model.load(Inspector.DEFAULT_MODEL)), []
            whole = model.profile
            for changes in WITHOUT.values():
                model.profile = replace(whole, patches=replace(whole.patches, **changes))
                inspector = Inspector(model=model)
                inspector.add_good(*spaced(category.good, shots))
                row.append(100 * auroc(inspector.inspect_many(sound), inspector.inspect_many(faulty)))
            rows.append(row)
            print(f"{name:24}", *(f"{value:10.1f}" for value in row), flush=True)
    print(f"{'mean':24}", *(f"{value:10.1f}" for value in np.mean(rows, axis=0)))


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
    parser.add_argument("job", choices=["speed", "accuracy", "ablation", "large"], nargs="?", default="speed")
    parser.add_argument("--good", type=int, default=200, help="good pictures of the larger inspector, for speed")
    parser.add_argument("--pictures", type=int, default=12, help="how many are timed")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--shots", nargs="+", type=int, default=[8, 1])
    parser.add_argument("--turned", action="store_true", help="turn every picture by an angle of its own")
    options = parser.parse_args()
    print(machine())
    if options.job == "speed":
        speed(options.good, options.pictures)
    elif options.job == "large":
        large()
    elif options.job == "ablation":
        ablation(options.sets, options.shots[0])
    else:
        accuracy(options.sets, options.shots, options.turned)
