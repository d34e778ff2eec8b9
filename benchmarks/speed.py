"""Speed and memory beside the same networks in transformers' float32, on every core, with no cached vectors.

python benchmarks/speed.py [embedding] [command] [memory]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import peer
from common import LOOKALIKE, by_label, machine, run_measured, seconds, spaced, target
from PIL import Image

from lookalike import Model
from lookalike.models.catalogue import DEFAULT, LIGHT


def large_photos(sources: list[Path], folder: Path) -> list[Path]:
    """12 megapixels, with sensor-like noise so that the files are as heavy as a phone's."""
    noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 1), np.int16)
    for source in sources:
        smooth = np.asarray(Image.open(source).resize((4000, 3000), Image.Resampling.BILINEAR))
        Image.fromarray((smooth + noise).clip(0, 255).astype(np.uint8)).save(folder / source.name, quality=90)
    return [folder / source.name for source in sources]


def has_int8_instructions() -> bool:
    flags = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    return any(name in flags for name in ("vnni", "asimddp"))


def embedding(files: list[Path], folder: Path) -> None:
    systems = {"DINOv2-small in transformers": peer.embed, "SigLIP 2 in transformers": peer.embed_with_siglip}
    systems |= {name: Model.load(name, cache=False).embed for name in (DEFAULT, LIGHT, "dinov2-small-fast")}
    for embed in systems.values():
        embed(files[:2])
    rounds = [[seconds(lambda e=embed: e(files)) for embed in systems.values()] for _ in range(2)]
    dinov2, siglip, joined, light, _ = times = np.min(rounds, 0)
    for name, time in zip(systems, times, strict=True):
        print(f"{name:30} {len(files) / time:6.1f} pictures a second")
    target("The default / both in transformers", (dinov2 + siglip) / joined, at_least=2 + has_int8_instructions() / 2)
    target("The light model / DINOv2-small in transformers", dinov2 / light, at_least=2)
    photos = large_photos(files[:8], folder)
    ours, theirs = (seconds(lambda e=embed: e(photos)) for embed in (systems[LIGHT], peer.embed))
    target("The same, on 12-megapixel JPEGs", theirs / ours, at_least=2.5)


def six_examples(files: list[Path], folder: Path) -> list[object]:
    """The command, without its queries."""
    (examples := folder / "examples").mkdir()
    for file in files[1:7]:
        (examples / file.name).symlink_to(file)
    return [*LOOKALIKE, "recognize", examples]


def whole_command(files: list[Path], folder: Path) -> None:
    command, query = six_examples(files, folder), files[0]
    ours = np.median([run_measured([*command, query, "--model", LIGHT], LOOKALIKE_CACHE_MB="0")[0] for _ in range(3)])
    # Offline, so that the peer is not charged for the network.
    theirs, _ = run_measured([sys.executable, peer.__file__, query, *files[1:7]], HF_HUB_OFFLINE="1")
    print(f"One picture against six examples, start to finish: {ours:.2f} s and {theirs:.2f} s")
    target("A whole command with the light model / the transformers script", ours / theirs, at_most=0.25)


def memory(files: list[Path], folder: Path) -> None:
    """With the default model, from an empty cache."""
    examples, photos = six_examples(files, folder)[-1], large_photos(files[:4], folder)
    gallery, cache = folder / "gallery.db", {"LOOKALIKE_CACHE": str(folder / "cache")}
    built = run_measured([*LOOKALIKE, "add", gallery, examples], **cache)[1]
    target("Peak MB of building the model and teaching", built, at_most=4000)
    asked = run_measured([*LOOKALIKE, "recognize", gallery, *files, *photos], **cache)[1]
    target("Peak MB of asking, with some photos of 12 megapixels", asked, at_most=1000)


def main() -> None:
    parts = {"embedding": embedding, "command": whole_command, "memory": memory}
    if not set(chosen := sys.argv[1:] or list(parts)) <= set(parts):
        sys.exit(__doc__)
    print(machine())
    files = spaced([file for files in by_label("grocery/train").values() for file in files], 24)
    for part in chosen:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](files, Path(folder))


if __name__ == "__main__":
    main()
