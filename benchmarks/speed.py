"""Speed and memory beside transformers' float32 DINOv2-small, on every core, with no cached vectors.

    python benchmarks/speed.py [embedding] [command] [memory]

By default it runs the first two, in about a minute and a half.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import peer
from common import LOOKALIKE, by_label, machine, run_measured, seconds, spaced, target
from PIL import Image

from lookalike import Model
from lookalike.core.settings import usable_cores
from lookalike.models.catalogue import PRETRAINED
from lookalike.models.dinov2 import PATCH, Recipe


def large_photos(sources: list[Path], folder: Path) -> list[Path]:
    """12 megapixels, with sensor-like noise so that the files are as heavy as a phone's."""
    noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 1), np.int16)
    for source in sources:
        smooth = np.asarray(Image.open(source).resize((4000, 3000), Image.Resampling.BILINEAR))
        Image.fromarray((smooth + noise).clip(0, 255).astype(np.uint8)).save(folder / source.name, quality=90)
    return [folder / source.name for source in sources]


def operations(recipe: Recipe) -> float:
    """Multiplications and additions in one picture's matrix products."""
    width, whole = recipe.checkpoint.width, recipe.grid**2 + 1
    kept = (recipe.kept_patches or recipe.grid**2) + 1
    # Each block's tokens before and after its attention.
    blocks = [(whole, whole)] * recipe.middle_block + [(whole, kept)] + [(kept, kept)] * (11 - recipe.middle_block)
    total = sum(3 * before * width**2 + 2 * before * after * width + 9 * after * width**2 for before, after in blocks)
    return 2.0 * (total + recipe.grid**2 * 3 * PATCH**2 * width)


def int8_peak(folder: Path) -> float:
    """Operations a second of one core on one large int8 product, in the same runtime."""
    from onnx import TensorProto, helper, numpy_helper

    from lookalike.models.runtime import open_session

    side, value = 1024, helper.make_tensor_value_info
    weights = numpy_helper.from_array(np.random.default_rng(0).integers(-63, 64, (side, side), np.int8), "b")
    ends = [value("a", TensorProto.UINT8, [side, side])], [value("c", TensorProto.INT32, [side, side])]
    graph = helper.make_graph([helper.make_node("MatMulInteger", ["a", "b"], ["c"])], "peak", *ends, [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    (folder / "peak.onnx").write_bytes(model.SerializeToString())
    session, feed = open_session(folder / "peak.onnx"), {"a": np.ones((side, side), np.uint8)}
    return 2 * side**3 / min(seconds(lambda: session.run(None, feed)) for _ in range(50))


def embedding(files: list[Path], folder: Path) -> None:
    models = {name: Model.load(name, cache=False) for name in PRETRAINED}
    systems = {"transformers": peer.embed, **{name: model.embed for name, model in models.items()}}
    for embed in systems.values():
        embed(files[:2])
    rounds = [[seconds(lambda e=embed: e(files)) for embed in systems.values()] for _ in range(2)]
    rates = dict(zip(systems, len(files) / np.min(rounds, 0), strict=True))
    for name, rate in rates.items():
        print(f"{name:20} {rate:6.1f} pictures a second, {rate / rates['transformers']:.2f} times transformers")
    target("Embedding from files / transformers", rates["dinov2-small"] / rates["transformers"], at_least=2.5)
    achieved, peak = (
        rates["dinov2-small"] * operations(PRETRAINED["dinov2-small"].recipe) / usable_cores(),
        int8_peak(folder),
    )
    print(f"A core does {achieved / 1e9:.0f} GOP/s: {achieved / peak:.0%} of its int8 peak of {peak / 1e9:.0f}")
    count = len(photos := large_photos(files[:8], folder))
    ours, theirs = (seconds(lambda s=system: systems[s](photos)) for system in ("dinov2-small", "transformers"))
    print(
        f"12 megapixels, {photos[0].stat().st_size / 1e6:.1f} MB: {count / ours:.1f} and {count / theirs:.1f} a second"
    )
    target("Embedding 12-megapixel JPEGs / transformers", theirs / ours, at_least=2.5)


def six_examples(files: list[Path], folder: Path) -> list[object]:
    """The command, without its queries."""
    (examples := folder / "examples").mkdir()
    for file in files[1:7]:
        (examples / file.name).symlink_to(file)
    return [*LOOKALIKE, "recognize", examples]


def whole_command(files: list[Path], folder: Path) -> None:
    command, query = six_examples(files, folder), files[0]
    ours = np.median([run_measured([*command, query], LOOKALIKE_CACHE_MB="0")[0] for _ in range(3)])
    # Offline, so that the peer is not charged for the network.
    theirs, _ = run_measured([sys.executable, peer.__file__, query, *files[1:7]], HF_HUB_OFFLINE="1")
    print(f"One picture against six examples, start to finish: {ours:.2f} s and {theirs:.2f} s")
    target("A whole command / the transformers script", ours / theirs, at_most=0.25)


def memory(files: list[Path], folder: Path) -> None:
    command, photos = six_examples(files, folder), large_photos(files[:8], folder)
    for count in (100, 1000):
        (folder / str(count)).mkdir()
        for number in range(count):
            (folder / f"{count}/{number}.jpg").symlink_to(
                photos[number // 10 % 8] if number % 10 == 0 else files[number % len(files)]
            )
        peak = run_measured([*command, folder / str(count)], LOOKALIKE_CACHE_MB="0")[1]
        target(f"Peak MB for {count:,} pictures, a tenth of them 12 megapixels", peak, at_most=1000)


def main() -> None:
    parts = {"embedding": embedding, "command": whole_command, "memory": memory}
    if not set(chosen := sys.argv[1:] or ["embedding", "command"]) <= set(parts):
        sys.exit(__doc__)
    print(machine())
    files = spaced([file for files in by_label("grocery/train").values() for file in files], 24)
    for part in chosen:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](files, Path(folder))


if __name__ == "__main__":
    main()
