"""What `recognize`, `inspect` and `find` share: their options, where their pictures come from, and how they end."""

import contextlib
import functools
import io
import itertools
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import typer

from lookalike.batch.streams import BoxSpec, Input, answer_inputs, inputs_of, piped_paths
from lookalike.batch.watching import watch_folder
from lookalike.cli import options
from lookalike.cli.output import Answers, Line, exit_status, progress_bar, say
from lookalike.cluster import Ask, ClusterModel
from lookalike.collection.collection import Collection
from lookalike.collection.decisions import DecisionLog, answered_by, with_checksums
from lookalike.errors import InputError, PictureError
from lookalike.images import ImageSource, find_pictures, is_video
from lookalike.images.video import Interval
from lookalike.models.runtime import Device
from lookalike.reports import check_writable
from lookalike.reports.painting import Key
from lookalike.reports.sheet import Sheet

T = TypeVar("T")
C = TypeVar("C", bound=Collection)

_NO_INPUT = "There are no pictures to answer. Name some, pipe their paths in, or --watch a folder."


@dataclass(kw_only=True)
class Run:
    """One command's pass over its pictures: `prepare`, `open`, a `print` for each of the `answers`, and `finish`."""

    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Pictures, videos or folders of them. With -, paths from standard input."),
    ] = None
    every: Annotated[
        str, typer.Option(metavar="N|Ns", help="In a video, take every Nth frame (10), or every N seconds (0.5s).")
    ] = "1s"
    watch: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Answer each file in this folder as it arrives, until Ctrl-C.")
    ] = None
    report: options.ReportOption = None
    log: options.LogOption = None
    overwrite: options.OverwriteOption = False
    as_json: options.JsonOption = False
    as_csv: options.CsvOption = False
    model: options.ModelOption = None
    device: options.DeviceOption = "cpu"
    scheduler: options.SchedulerOption = None

    def prepare(self, columns: Sequence[str], boxes: Sequence[str] | None = None, *, keep_frames: bool = False) -> None:
        """Refuse bad arguments, before any model is loaded.

        Args:
            columns: Of the table and of CSV, from "path" to "error". Those for times and boxes are added when needed.
            boxes: The command's `BoxesOption`.
            keep_frames: Whether each `Input` keeps its video frame's pixels, as it does anyway for a report.
        """
        self._boxes, self._interval = [BoxSpec.parse(box) for box in boxes or ()], Interval.parse(self.every)
        self._keeps_frames = keep_frames or self.report is not None
        named = [path for path in self.paths or () if str(path) != "-"]
        self._is_piped = len(named) < len(self.paths or ()) or not (self.paths or self.watch or sys.stdin.isatty())
        self._is_live = self._is_piped or self.watch is not None
        # Names, not paths: a million of those would take a third of a gigabyte.
        self._files = [str(file) for file in find_pictures(*named, videos=True)]
        if self.watch and not self.watch.is_dir():
            raise InputError(f"{self.watch} is not a folder. Make it first, or check the path.")
        if self.watch and self._is_piped:
            raise InputError("Choose one of --watch and paths on standard input.")
        if not self._files and not self._is_live:
            listed = ", ".join(map(str, named))
            raise InputError(f"There are no pictures in {listed}. Check the path." if named else _NO_INPUT)
        if self.report:
            check_writable(self.report)
        self._log = self.log and DecisionLog(self.log)
        self.rows = Answers(columns, as_json=self.as_json, as_csv=self.as_csv)
        may_have_frames = self._is_live or any(map(is_video, self._files))
        self.rows.add_columns(["time", "frame"] * may_have_frames + ["box"] * (len(self._boxes) > 1))

    def open(self, location: str, opener: Callable[[str, str | None, str], tuple[C, bool]]) -> C:
        """Open the examples with a function such as `options.open_examples`. A live run follows a folder of them."""
        # On a cluster, --device is the workers'.
        examples, self.has_faults = opener(location, self.model, "cpu" if self.scheduler else self.device)
        self._location = location if "://" in location else os.path.realpath(location)
        self._followed = Path(location) if self._is_live and Path(location).is_dir() else None
        self._followed_state = self._followed and _folder_state(self._followed)
        return examples

    def answers(
        self,
        examples: C,
        ask: Ask[C, T],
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
            if self.scheduler:
                cluster = ClusterModel(self.scheduler, examples.model.reference, device=cast(Device, self.device))
                ask = stack.enter_context(cluster).asking(ask)
            stack.enter_context(self.rows)
            progress = None if self._is_live else stack.enter_context(progress_bar(description))
            for files in self._bursts(stack, together, f"{description} {self._location}"):
                self._refresh(examples)
                inputs = itertools.chain.from_iterable(inputs_of(file, self._boxes, self._interval) for file in files)
                asked = functools.partial(self._ask, ask, examples)
                paired = answer_inputs(inputs, asked, keep_frames=self._keeps_frames)
                for item, outcome in paired:
                    done, last = done + (item.path != last), item.path
                    if progress:
                        progress(done, len(self._files))
                    if isinstance(outcome, PictureError):
                        if self._log:
                            self._log.write(item.place() | {"error": str(outcome)}, None, self._source)
                        self.rows.unreadable(outcome, item.place())
                    else:
                        yield item, outcome
                self.rows.flush()
        if not done and not self.watch:
            raise InputError(_NO_INPUT)

    def print(self, item: Input, kind: str, record: Mapping[str, Any], *lines: Line) -> None:
        """As `Answers.answer`, with the input's path, time, frame and box put in. The log gets it first."""
        record = {"path": item.path, **record, **item.place()}
        if self._log:
            self._log.write(record, self._sha256, self._source)
        self.rows.answer(kind, record, *lines)

    def finish(
        self, sheet: Sheet, *, check_failed: bool, totals: str = "", notes: Sequence[str] = (), key: Key = ()
    ) -> None:
        """Say the summary and the notes, write the report if one was asked for, and end with the right status."""
        summary = f"{self.rows.summary('picture')} {totals}".strip()
        say(summary)
        for note in notes:
            say(note, kind="note")
        if self.report:
            sheet.write(self.report, summary, notes=notes, errors=self.rows.errors, key=key)
        exit_status(partly_done=self.has_faults or bool(self.rows.errors), check_failed=check_failed)

    def _ask(self, ask: Ask[C, T], examples: C, images: Iterable[ImageSource]) -> Iterator[T | PictureError]:
        if not self._log:
            yield from ask(examples, images)
            return
        self._source, digests = answered_by(examples), deque[str | None]()
        for outcome in ask(examples, with_checksums(images, digests.append)):
            self._sha256 = digests.popleft()
            yield outcome

    def _bursts(self, stack: contextlib.ExitStack, together: bool, question: str) -> Iterator[list[str]]:
        bursts: Iterable[list[str]] = [self._files]
        if self._is_piped:
            piped = piped_paths(cast(io.BufferedIOBase, sys.stdin.buffer))
            bursts = itertools.chain(bursts, ([str(f) for f in find_pictures(*p, videos=True)] for p in piped))
        if together:
            bursts = [list(itertools.chain.from_iterable(bursts))]
        yield from filter(None, bursts)
        if self.watch:
            stop = stack.enter_context(_stopping_on_signal())
            say(f"Watching {self.watch}. Press Ctrl-C to stop.")
            yield from watch_folder(self.watch, stop, question)

    def _refresh(self, examples: Collection) -> None:
        try:
            if self._followed and (state := _folder_state(self._followed)) != self._followed_state:
                self._followed_state = state
                options.report_faults(examples.sync(self._followed, skip_errors=True))
        except InputError as error:
            say(f"The examples stay as they were. {error}", kind="warning")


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
    with contextlib.ExitStack() as handlers:

        def on_signal(*_: object) -> None:
            stop.set()
            handlers.close()

        for number in (signal.SIGINT, signal.SIGTERM):
            handlers.callback(signal.signal, number, signal.signal(number, on_signal))
        yield stop
