"""What `recognize`, `inspect` and `find` share: where their pictures come from, and a row for each."""

import contextlib
import io
import itertools
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import typer

from lookalike.batch.streams import BoxSpec, Input, answer_inputs, inputs_of, piped_paths
from lookalike.batch.watching import watch_folder
from lookalike.cli.output import Rows, progress_bar, say
from lookalike.cluster import ClusterModel
from lookalike.collection.collection import Collection
from lookalike.core.text import counted
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, find_pictures, is_video
from lookalike.images.video import Interval
from lookalike.models.runtime import Device
from lookalike.reports import check_writable

T = TypeVar("T")
C = TypeVar("C", bound=Collection)

PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH", help="Pictures, videos or folders of them. With -, paths from standard input."),
]
EveryOption = Annotated[
    str,
    typer.Option("--every", metavar="N|Ns", help="In a video, take every Nth frame (10), or every N seconds (0.5s)."),
]
WatchOption = Annotated[
    Path | None,
    typer.Option("--watch", metavar="FOLDER", help="Answer each file in this folder as it arrives, until Ctrl-C."),
]

_MOST_ERRORS_KEPT = 2000
_NO_INPUT = "There are no pictures to answer. Name some, pipe their paths in, or --watch a folder."


class Run:
    """One command's pass over its inputs. Make it first: it refuses bad arguments before any model is loaded.

    Args:
        paths: The command's `PathsArgument`.
        columns: Of the table and of CSV, from "path" to "error". Those for times and boxes are added when needed.
        boxes: The command's `BoxesOption`.
        report: Where the command will write a page. With one, each `Input` keeps its frame's pixels.
        keep_frames: Keep them without a page too.
        scheduler: With a Dask scheduler's address, the questions are asked on its workers.
        device: Where the questions are asked.
    """

    def __init__(
        self,
        paths: Sequence[Path] | None,
        columns: Sequence[str],
        *,
        boxes: Sequence[str] | None = None,
        every: str = "1s",
        watch: Path | None = None,
        report: Path | None = None,
        keep_frames: bool = False,
        as_json: bool = False,
        as_csv: bool = False,
        scheduler: str | None = None,
        device: str = "cpu",
    ) -> None:
        self._boxes, self._every = [BoxSpec.parse(box) for box in boxes or ()], Interval.parse(every)
        self._watch, self._scheduler, self._device = watch, scheduler, device
        self._keeps_frames = keep_frames or report is not None
        named = [path for path in paths or () if str(path) != "-"]
        self._is_piped = len(named) < len(paths or ()) or not (paths or watch or sys.stdin.isatty())
        # Names, not paths: a million of those would take a third of a gigabyte.
        self._files = [str(file) for file in find_pictures(*named, videos=True)]
        self._check(named)
        if report:
            check_writable(report)
        added = ["time", "frame"] * (self.is_live or any(map(is_video, self._files))) + ["box"] * (len(self._boxes) > 1)
        self._rows = Rows([*columns, *(c for c in added if c not in columns)], as_json=as_json, as_csv=as_csv)
        self._followed: tuple[Path, Callable[[], object]] | None = None
        self._followed_state: int | None = None
        self.errors: list[str] = []
        """The first messages about unreadable inputs, for a report."""
        self.unreadable = 0

    @property
    def is_live(self) -> bool:
        """Whether inputs may still arrive while the first are answered."""
        return self._is_piped or self._watch is not None

    @property
    def local_device(self) -> str:
        """The device to open the examples with: on a cluster, `--device` is the workers'."""
        return "cpu" if self._scheduler else self._device

    def add_columns(self, names: Sequence[str]) -> None:
        """Add columns that are known only once the examples are open. Call it before `answers`."""
        self._rows.add_columns(names)

    def follow(self, location: str, refresh: Callable[[], object]) -> None:
        """If the examples are a folder and the run is live, call `refresh` whenever that folder has changed."""
        if self.is_live and Path(location).is_dir():
            self._followed, self._followed_state = (Path(location), refresh), _folder_state(Path(location))

    def answers(
        self,
        examples: C,
        ask: Callable[[C, Iterable[ImageSource]], Iterable[T | PictureError]],
        description: str,
        *,
        together: bool = False,
    ) -> Iterator[tuple[Input, T]]:
        """Yield each readable input with its answer, for the command to `print`. The others get their rows here.

        Args:
            examples: The gallery or the inspector.
            ask: Calls one of its `*_each` methods. It is called anew for each burst of arrivals, so that it sees new
                examples. On a cluster it is pickled, and so must reach the examples only through its first argument.
            description: For the progress bar.
            together: Wait for the end of standard input, and ask about everything in one call.
        """
        done, last = 0, None
        with contextlib.ExitStack() as stack:
            asking = ask
            if self._scheduler:
                cluster = ClusterModel(self._scheduler, examples.model.reference, device=cast(Device, self._device))
                asking = stack.enter_context(cluster).asking(ask)
            stack.enter_context(self._rows)
            progress = None if self.is_live else stack.enter_context(progress_bar(description))
            for files in self._bursts(stack, together):
                self._refresh()
                inputs = itertools.chain.from_iterable(inputs_of(file, self._boxes, self._every) for file in files)
                paired = answer_inputs(inputs, lambda images: asking(examples, images), keep_frames=self._keeps_frames)
                for item, outcome in paired:
                    done, last = done + (item.path != last), item.path
                    if progress:
                        progress(done, len(self._files))
                    if isinstance(outcome, PictureError):
                        self._print_error(item, outcome)
                    else:
                        yield item, outcome
                self._rows.flush()
        if not done and not self._watch:
            raise InputError(_NO_INPUT)

    def print(
        self,
        item: Input,
        record: Mapping[str, Any],
        *,
        flat: Mapping[str, Any] | None = None,
        shown: Mapping[str, Any] | None = None,
    ) -> None:
        """Print a row as `Rows.add` does, with the input's path, time, frame and box put in."""
        box = {"box": ",".join(map(str, item.box))} if item.box else {}
        self._rows.add({"path": item.path, **record, **item.place()}, flat={**box, **(flat or {})}, shown=shown)

    def summary(self, tally: Mapping[str, int]) -> str:
        """Such as "3 pictures: 2 recognised, 1 unreadable", from the command's count of each kind of answer."""
        kinds = sorted((kind, n) for kind, n in {**tally, "unreadable": self.unreadable}.items() if n)
        total = counted(sum(n for _, n in kinds), "picture")
        return f"{total}: " + ", ".join(f"{n:,} {kind}" for kind, n in kinds) if kinds else total

    def _check(self, named: Sequence[Path]) -> None:
        if self._watch and not self._watch.is_dir():
            raise InputError(f"{self._watch} is not a folder. Make it first, or check the path.")
        if self._watch and self._is_piped:
            raise InputError("Choose one of --watch and paths on standard input.")
        if named and not self._files and not self.is_live:
            raise InputError(f"There are no pictures in {', '.join(map(str, named))}. Check the path.")
        if not named and not self.is_live:
            raise InputError(_NO_INPUT)

    def _bursts(self, stack: contextlib.ExitStack, together: bool) -> Iterator[list[str]]:
        bursts: Iterable[list[str]] = [self._files]
        if self._is_piped:
            piped = piped_paths(cast(io.BufferedIOBase, sys.stdin.buffer))
            bursts = itertools.chain(bursts, ([str(f) for f in find_pictures(*p, videos=True)] for p in piped))
        if together:
            bursts = [list(itertools.chain.from_iterable(bursts))]
        yield from filter(None, bursts)
        if self._watch:
            stop = stack.enter_context(_stopping_on_signal())
            say(f"Watching {self._watch}. Press Ctrl-C to stop.")
            yield from watch_folder(self._watch, stop)

    def _refresh(self) -> None:
        if self._followed:
            folder, refresh = self._followed
            try:
                if (state := _folder_state(folder)) != self._followed_state:
                    self._followed_state = state
                    refresh()
            except InputError as error:
                say(f"The examples stay as they were. {error}", kind="warning")

    def _print_error(self, item: Input, error: PictureError) -> None:
        self.unreadable += 1
        if len(self.errors) < _MOST_ERRORS_KEPT:
            self.errors.append(str(error))
        say(str(error), kind="error")
        self.print(item, {"error": str(error)}, shown={self._rows.columns[1]: "(unreadable)", "error": None})


def _folder_state(folder: Path) -> int:
    stamps = []
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            with contextlib.suppress(OSError):
                status = file.stat()
                stamps.append((file, status.st_size, status.st_mtime_ns))
    return hash(frozenset(stamps))


@contextlib.contextmanager
def _stopping_on_signal() -> Iterator[threading.Event]:
    """Ctrl-C is how watching ends, so the first lets the command finish its rows and its report. A second does not."""
    stop = threading.Event()
    before: dict[int, Any] = {}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        stop.set()
        restore()

    for number in (signal.SIGINT, signal.SIGTERM):
        before[number] = signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()
