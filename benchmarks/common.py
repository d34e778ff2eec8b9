"""What the benchmarks share: the picture sets, timing, and a line for each target."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from lookalike import Gallery, Model

DATA = Path(os.environ.get("LOOKALIKE_DATA", Path(__file__).parent.parent.parent / "shared" / "data"))
LOOKALIKE = [sys.executable, "-m", "lookalike"]

Pictures = dict[str, list[Path]]


def unpacked(folder: str) -> Path:
    """A folder of one of the sets, such as "grocery/train", unpacked once into the temporary folder."""
    name, root = folder.split("/")[0], Path(tempfile.gettempdir()) / "lookalike-data"
    if not (root / name).exists():
        root.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as staging, zipfile.ZipFile(DATA / f"{name}.zip") as archive:
            archive.extractall(staging)
            Path(staging, name).rename(root / name)
    return root / folder


def by_label(folder: str) -> Pictures:
    return {label.name: sorted(label.iterdir()) for label in sorted(unpacked(folder).iterdir()) if label.is_dir()}


def spaced(files: Sequence[Path], count: int) -> list[Path]:
    """Evenly spaced files, since neighbours are often near-copies."""
    return [files[index] for index in sorted(set(np.linspace(0, len(files) - 1, count).astype(int)))]


def held_out(name: str) -> Pictures:
    """The files that accuracy is reported on. No setting is chosen on them."""
    folder, count = {
        "steel": ("steel", 30),
        "faces": ("faces", 10),
        "blood": ("blood", 25),
        "grocery": ("grocery/test", 8),
    }[name]
    return {label: spaced(files, count) for label, files in by_label(folder).items()}


def for_tuning(name: str, count: int = 30) -> Pictures:
    """Files that are not held out: of "steel", "blood", "grocery" or "objects"."""
    if name in ("grocery", "objects"):
        return by_label("grocery/train" if name == "grocery" else name)
    held = held_out(name)
    return {label: spaced([f for f in files if f not in held[label]], count) for label, files in by_label(name).items()}


def enrolled(model: "Model", examples: Pictures) -> "Gallery":
    from lookalike import Gallery

    gallery = Gallery(model=model)
    gallery.add_labelled((label, file) for label, files in examples.items() for file in files)
    return gallery


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run_measured(command: Sequence[object], **environment: str) -> tuple[float, float]:
    """Run a command, and return its wall seconds and its peak memory in MB."""
    # Through a small launcher, since a child's peak starts at the size of the process that forked it.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", launcher, *map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    wall, peak = map(float, done.stdout.split())
    return wall, peak / (2**20 if sys.platform == "darwin" else 2**10)


def machine() -> str:
    from lookalike.core.settings import usable_cores

    return f"{platform.machine()}, {usable_cores()} cores, Python {platform.python_version()}"


def target(name: str, value: float, *, at_least: float | None = None, at_most: float | None = None) -> bool:
    """Print a figure beside its target, and return whether it is met."""
    is_met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    bound = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{name:64} {value:9.3f}  {bound:16} {'met' if is_met else 'MISSED'}", flush=True)
    return is_met
