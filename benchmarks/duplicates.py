"""Pair recall and precision on seeded edits, among other photos of the same classes, beside PHash and a cosine.

Usage: python benchmarks/duplicates.py [--tuning | --fresh] [--seed N]

The three sets share no picture. Settings were chosen on --tuning and on the default set, and nothing on --fresh.
A pair counts as found if its files are listed together, as copies or as versions. The peer needs:
pip install --no-deps imagededup PyWavelets tqdm
"""

import argparse
import itertools
import random
import sys
import tempfile
import time
import types
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from common import by_label, machine, target, unpacked
from edits import EDITS
from scipy.cluster.hierarchy import DisjointSet

from lookalike import Model
from lookalike.core.arrays import unit
from lookalike.duplicates import find_duplicates
from lookalike.images import load_picture

SOURCES_PER_SET, COPIES_PER_SOURCE = 24, 3


def photos(is_tuning: bool) -> dict[str, list[Path]]:
    """Runs of neighbouring files, since those are the hardest to tell apart: the same shelf, sitting or coil."""

    def half(items):
        items = list(items)
        return items[: len(items) // 2] if is_tuning else items[len(items) // 2 :]

    # One exposure of each tile: the others are the same view in another light, which no label calls a copy or not.
    tiles = [file for files in by_label("tiles").values() for file in files if file.name.startswith("exp3")]
    alphabet = "omniglot/images_background/Latin" if is_tuning else "omniglot/images_evaluation/Sylheti"
    return {
        "steel": [file for files in by_label("steel").values() for file in half(files)[:20]],
        "faces": [file for files in half(by_label("faces").values())[:14] for file in files],
        "blood": [file for files in by_label("blood").values() for file in half(files)[:10]],
        "grocery": [file for files in half(by_label("grocery/test").values())[::4] for file in files[:12]],
        "catalogue": half(sorted(unpacked("grocery/iconic").glob("*/*"))),
        "objects": [file for files in half(by_label("objects").values()) for file in files],
        "tiles": half(tiles),
        "drawings": [file for files in list(by_label(alphabet).values())[:12] for file in files[:5]],
    }


def fresh_photos() -> dict[str, list[Path]]:
    """Runs that `photos` leaves. It leaves no tiles, objects or catalogue renders."""
    people, characters = list(by_label("faces").values()), by_label("omniglot/images_evaluation/Kannada")
    return {
        "steel": [file for files in by_label("steel").values() for file in files[70:90]],
        "faces": [file for files in people[14:20] + people[34:] for file in files],
        "blood": [file for files in by_label("blood").values() for file in files[60:70]],
        "grocery": [file for files in list(by_label("grocery/test").values())[2::8] for file in files[:12]],
        "drawings": [file for files in list(characters.values())[:12] for file in files[:5]],
    }


def make_folder(folder: Path, sources: dict[str, list[Path]], rng: random.Random) -> None:
    """Files are named SET_SOURCE_EDIT."""
    for name, files in sources.items():
        edited = set(rng.sample(range(len(files)), SOURCES_PER_SET))
        for number, file in enumerate(files):
            (folder / f"{name}_{number}_original{file.suffix}").write_bytes(file.read_bytes())
            for edit in rng.sample(EDITS, COPIES_PER_SOURCE) if number in edited else []:
                copy = edit(load_picture(file), rng)
                copy.save(folder / f"{name}_{number}_{edit.__name__}.jpg", quality=rng.randint(75, 95))


def pairs_in(groups) -> set[tuple[Path, Path]]:
    return {pair for group in groups for pair in itertools.combinations(sorted(map(Path, group)), 2)}


def joined(groups) -> list[set[str]]:
    """Each picture's files. A version that has copies of its own stands in two groups."""
    files = DisjointSet(member.path for group in groups for member in group.members)
    for group in groups:
        for member in group.members:
            files.merge(group.keep, member.path)
    return files.subsets()


def print_movable(files: list[Path], groups) -> int:
    """How many files of each kind `--move-to` would move. Returns how many are originals or visible edits."""
    made = Counter(map(edit_of, files))
    moved = [(Path(copy), Path(group.keep)) for group in groups for copy in group.copies]
    counts = Counter(edit_of(copy) for copy, _ in moved)
    print("Listed as copies:", ", ".join(f"{edit} {counts[edit]} of {made[edit]}" for edit in sorted(made)))
    # Two edits may be a resize and a recompression.
    wrong = [pair for pair in moved if edit_of(pair[0]) not in ("resized", "recompressed", "two_edits")]
    wrong = [(copy, keep) for copy, keep in wrong if edit_of(copy) == "original" or is_visible(copy, keep)]
    print(*(f"  {copy.name}, as a copy of {keep.name}" for copy, keep in wrong), sep="\n")
    return len(wrong)


def is_visible(edit: Path, original: Path) -> bool:
    """White letters on white, or a new tone curve on a black and white drawing, change nothing."""
    ours, theirs = (np.asarray(load_picture(file).resize((24, 24)), int) for file in (edit, original))
    return np.abs(ours - theirs).max() > 4


def edit_of(file: Path) -> str:
    return file.stem.split("_", 2)[2]


def source_of(file: Path) -> str:
    return "_".join(file.name.split("_")[:2])


def by_source(files: list[Path]) -> list[list[Path]]:
    groups = defaultdict(list)
    for file in files:
        groups[source_of(file)].append(file)
    return list(groups.values())


def recall_and_precision(found: set, true: set) -> tuple[float, float]:
    return len(found & true) / len(true), len(found & true) / max(1, len(found))


def phash_pairs(folder: Path) -> set[tuple[Path, Path]]:
    """imagededup's hashes, at its default distance of 10 bits."""
    # Its package imports its CNN, and with it torchvision, which the hashes do not use.
    sys.modules["imagededup.methods.cnn"] = types.SimpleNamespace(CNN=None)
    sys.modules["imagededup.utils.models"] = types.SimpleNamespace(CustomModel=None)
    from imagededup.methods import PHash

    files, hasher = sorted(folder.iterdir()), PHash(verbose=False)
    hashes = np.array([int(hasher.encode_image(image_file=str(file)), 16) for file in files], np.uint64)
    return {(files[i], files[j]) for i, j in np.argwhere(np.triu(np.bitwise_count(hashes ^ hashes[:, None]) <= 10, 1))}


def cosine_pairs(files: list[Path], model: Model, true: set) -> set[tuple[Path, Path]]:
    """At the threshold with the best F1 on these very pictures, which flatters it."""
    vectors = unit(model.embed(files))
    rows, columns = np.triu_indices(len(files), 1)
    order = np.argsort(-(vectors @ vectors.T)[rows, columns])[: 10 * len(true)]
    ranked = [(files[rows[place]], files[columns[place]]) for place in order]
    f1 = np.cumsum([pair in true for pair in ranked]) / (np.arange(1, len(ranked) + 1) + len(true))
    return set(ranked[: f1.argmax() + 1])


def print_table(found: dict[str, set], true: set) -> None:
    def row(name: str, is_counted, has_precision: bool = True) -> None:
        wanted = set(filter(is_counted, true))
        figures = [recall_and_precision(set(filter(is_counted, pairs)), wanted) for pairs in found.values()]
        cells = [
            f"{recall:.3f} / {precision:.3f}" if has_precision else f"{recall:.3f}" for recall, precision in figures
        ]
        print(f"{name:20}{len(wanted):6}" + "".join(f"{cell:>18}" for cell in cells))

    print(f"{'recall / precision':20}{'pairs':>6}" + "".join(f"{name:>18}" for name in found))
    row("all", lambda pair: True)
    for name in sorted({first.name.split("_")[0] for first, _ in true}):
        row(name, lambda pair, name=name: pair[0].name.startswith(name))
    for edit in EDITS:
        ends = {"original", edit.__name__}
        row(edit.__name__, lambda pair, ends=ends: set(map(edit_of, pair)) == ends, False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sets = parser.add_mutually_exclusive_group()
    sets.add_argument("--tuning", action="store_true", help="use the pictures that settings are chosen on")
    sets.add_argument("--fresh", action="store_true", help="use pictures that nothing was chosen on")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, model = Path(temporary), Model.load("dinov2-small")
        sources = fresh_photos() if arguments.fresh else photos(arguments.tuning)
        make_folder(folder, sources, random.Random(f"{arguments.tuning} {arguments.seed}"))
        files = sorted(folder.iterdir())
        true = pairs_in(by_source(files))
        peers = {"PHash": phash_pairs(folder), "cosine": cosine_pairs(files, model, true)}
        start = time.process_time()
        groups = find_duplicates(folder, model=model).groups
        ours = pairs_in(joined(groups))
        cost = 1000 * (time.process_time() - start) / len(files)
        print(f"{len(files):,} pictures; {cost:.0f} ms of one core for each, beside embedding; {machine()}")
        print_table({"lookalike": ours, **peers}, true)
        wrongly_movable = print_movable(files, groups)
    print("Sources taken for one:", *sorted({f"{source_of(a)} = {source_of(b)}" for a, b in ours - true}), sep="\n  ")
    recall, precision = recall_and_precision(ours, true)
    results = [target("Pair recall", recall, at_least=0.95), target("Pair precision", precision, at_least=0.98)]
    results += [target("Originals and edits listed as copies", wrongly_movable, at_most=0)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
