"""Results go to standard output as a table, JSON lines or CSV. Everything else goes to standard error."""

import contextlib
import csv
import json
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import typer
from rich.cells import cell_len

from lookalike.core.progress import Progress
from lookalike.core.text import counted, printable, spreadsheet_safe
from lookalike.errors import InputError, PictureError

PARTLY_DONE, FAILED, CHECK_FAILED = 1, 2, 3
_URL_PASSWORD = re.compile(r"(postgres\w*:/+[^\s:/@]*:)\S*@")  # of a URL that was given where a path belongs
_ROWS_PER_BLOCK = 500  # a table is aligned and printed in blocks, so that memory stays flat
_MOST_ERRORS_KEPT = 2000


def say(message: str, *, kind: str | None = None) -> None:
    """Print on standard error. Later lines are indented, so that a file name cannot pass for a message of its own."""
    message = _URL_PASSWORD.sub(r"\1***@", message)
    prefix = f"{kind}: " if kind else ""
    print(prefix + ("\n" + " " * len(prefix)).join(map(printable, message.split("\n"))), file=sys.stderr)


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record, default=os.fspath), flush=True)


def exit_status(*, partly_done: bool, check_failed: bool = False) -> None:
    if partly_done or check_failed:
        raise typer.Exit(PARTLY_DONE if partly_done else CHECK_FAILED)


def finish(notes: Sequence[str], errors: Sequence[str], *, has_faults: bool = False) -> None:
    """End a measurement, whose `errors` name the pictures that were left out."""
    for error in errors:
        say(error, kind="error")
    for note in notes:
        say(note, kind="note")
    exit_status(partly_done=has_faults or bool(errors))


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), kind="warning" if record.levelno >= logging.WARNING else None)


class Line(NamedTuple):
    """What a row holds beside the record's own fields."""

    flat: Mapping[str, Any] | None = None
    """Cells for CSV and the table."""
    shown: Mapping[str, Any] | None = None
    """Cells for the table alone."""


class Rows:
    """Prints each result in the chosen form. Use it in a `with` block."""

    def __init__(self, columns: Sequence[str], *, as_json: bool, as_csv: bool) -> None:
        if as_json and as_csv:
            raise InputError("Choose one of --json and --csv.")
        self.columns, self.as_json = columns, as_json
        self._csv = csv.writer(sys.stdout, lineterminator="\n") if as_csv else None
        self._block: list[list[str]] = []
        self._widths = [0] * len(columns)
        self._has_header = False

    def add_columns(self, names: Sequence[str]) -> None:
        """Call it before the `with` block."""
        self.columns = [*self.columns, *(name for name in names if name not in self.columns)]
        self._widths = [0] * len(self.columns)

    def add(
        self,
        record: Mapping[str, Any],
        *,
        flat: Mapping[str, Any] | None = None,
        shown: Mapping[str, Any] | None = None,
    ) -> None:
        """JSON gets `record`. `flat` adds to it for CSV and the table, and `shown` for the table alone."""
        if self.as_json:
            print_json(record)
            return
        cells = {**record, **(flat or {})}
        if self._csv:
            self._csv.writerow([_csv_cell(cells.get(column)) for column in self.columns])
            return
        cells |= shown or {}
        self._block.append([_table_cell(cells.get(column)) for column in self.columns])
        if len(self._block) >= _ROWS_PER_BLOCK:
            self._print_block()

    def add_shares(self, record: Mapping[str, Any], flat: Mapping[str, Any], **shown: str) -> None:
        """As `add`, and the table shows each fraction in percent."""
        shares = {name: f"{value:.1%}" for name, value in {**record, **flat}.items() if isinstance(value, float)}
        self.add(record, flat=flat, shown=shares | shown)

    def introduce(self, verdict: str) -> None:
        """Print it above a table, and on standard error beside JSON or CSV. Call it before the `with` block."""
        if self.as_json or self._csv:
            say(verdict)
        else:
            print(printable(verdict), end="\n\n")

    def flush(self) -> None:
        """Show the rows so far, for a reader who is waiting for them."""
        self._print_block()
        sys.stdout.flush()

    def __enter__(self) -> Self:
        if self._csv:
            self._csv.writerow(map(spreadsheet_safe, self.columns))  # a detail's name is users' text
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

    def _print_block(self) -> None:
        if self._block and not self._has_header:
            # A column with nothing in it, such as "error", is not worth its heading.
            headings = (printable(name).replace("_", " ").upper() for name in self.columns)
            self._block.insert(0, [name * any(cells) for name, *cells in zip(headings, *self._block, strict=True)])
            self._has_header = True
        for row in self._block:
            self._widths = [max(width, cell_len(cell)) for width, cell in zip(self._widths, row, strict=True)]
        for row in self._block:
            padded = (
                cell + " " * (width - cell_len(cell)) for cell, width in zip(row, self._widths, strict=True) if width
            )
            print("  ".join(padded).rstrip())
        self._block = []


class Answers(Rows):
    """Rows that answer questions about pictures. They are counted by kind, for the summary and the exit status."""

    def __init__(self, columns: Sequence[str], *, as_json: bool, as_csv: bool) -> None:
        super().__init__(columns, as_json=as_json, as_csv=as_csv)
        self.tally = Counter[str]()
        self.errors: list[str] = []
        """The first messages about unreadable pictures, for a report."""

    def answer(self, kind: str, record: Mapping[str, Any], *lines: Line) -> None:
        """Print one answer: `record` as JSON, or else a row for each of the `lines`."""
        self.tally[kind] += 1
        for line in [Line()] if self.as_json or not lines else lines:
            self.add(record, flat=line.flat, shown=line.shown)

    def unreadable(self, error: PictureError, place: Mapping[str, Any]) -> None:
        """Print the row of a picture that could not be answered. `place` says which it is."""
        if len(self.errors) < _MOST_ERRORS_KEPT:
            self.errors.append(str(error))
        say(str(error), kind="error")
        verdict = next(column for column in self.columns if column not in place)
        self.answer("unreadable", {**place, "error": str(error)}, Line(shown={verdict: "(unreadable)", "error": None}))

    def summary(self, noun: str) -> str:
        """Such as "3 pictures: 2 recognised, 1 unreadable."."""
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(self.tally.items()))
        return counted(self.tally.total(), noun) + (f": {kinds}." if kinds else ".")


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return json.dumps(value)
    return spreadsheet_safe(_as_text(value)) if isinstance(value, str | tuple) else value


def _table_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else printable(_as_text(value))


def _as_text(value: object) -> str:
    """A box is written as --box takes it."""
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Yield a function of (done, total). The bar shows only on a terminal, and leaves nothing behind."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
