"""Write pictures' vectors to a folder of Parquet files, which a second run completes or brings up to date."""

import contextlib
import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.progress import Progress, tracked
from lookalike.core.text import storable
from lookalike.errors import InputError, PictureError, require
from lookalike.files.disk import flush
from lookalike.files.transfers import holding
from lookalike.images import find_pictures
from lookalike.models import Model
from lookalike.models.pipeline import Embedded
from lookalike.reports.record import Record

FORMAT_VERSION = 1
_BYTES_PER_PART = 64 << 20
_SECONDS_PER_PART = 30  # about the most work that a kill can lose
_OTHER_FORMATS = {
    *(".npy", ".npz", ".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".xls", ".xlsx", ".pkl", ".pickle", ".mat"),
    *(".pt", ".pth", ".safetensors", ".h5", ".hdf5", ".zarr", ".arrow", ".feather", ".db", ".sqlite", ".faiss"),
    *(".index", ".bin", ".fvecs", ".zip", ".gz", ".lance"),
}

# A temporary database, which spills to disk: a set of a hundred million paths would not fit in memory.
_LEDGER = """
CREATE TABLE stored (path TEXT PRIMARY KEY, bytes INT, modified_ns INT, part TEXT) WITHOUT ROWID;
CREATE TABLE wanted (path TEXT UNIQUE, bytes INT, modified_ns INT, name BLOB);
CREATE VIEW missing AS SELECT w.rowid AS turn, w.*, s.part FROM wanted w LEFT JOIN stored s USING (path)
    WHERE s.path IS NULL OR s.bytes != w.bytes OR s.modified_ns != w.modified_ns;
"""


@dataclass(frozen=True)
class Written(Record):
    added: int
    unchanged: int
    errors: tuple[str, ...]
    """A message for each picture that could not be read."""


def embed_to_parquet(
    *paths: str | os.PathLike[str],
    out: str | os.PathLike[str],
    model: Model | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Written:
    """Give each picture one row in a folder of Parquet files. Only new and changed files are embedded.

    Args:
        paths: Pictures, or folders of them.
        out: A new or empty folder, or one that an earlier call filled with the same model.
        model: A `Model`, a catalogue name or a model folder.
        progress: Called with (done, total) after each picture.
    """
    if (suffix := Path(out).suffix.lower()) in _OTHER_FORMATS and not Path(out).is_dir():
        raise InputError(
            f"{out} names a {suffix} file, but vectors are written as a folder of Parquet files. Give a name such as "
            "vectors.parquet. In Python, numpy.save(file, Model.load().embed(pictures)) writes a .npy file."
        )
    model = model if isinstance(model, Model) else Model.load(model)
    parts = _Parts(Path(out), model)
    with contextlib.closing(sqlite3.connect("")) as ledger:
        ledger.executescript(_LEDGER)
        wanted = ledger.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?, ?, ?)", _listed(paths)).rowcount
        if not wanted:
            raise InputError(f"There are no pictures in {', '.join(map(str, paths))}. Check the path.")
        with parts.locked():
            ledger.executemany("INSERT OR REPLACE INTO stored VALUES (?, ?, ?, ?)", parts.stored())
            # Stale rows go before fresh ones come, so that no interruption leaves a file with two.
            stale = "SELECT part, json_group_array(path) FROM missing WHERE part IS NOT NULL GROUP BY part"
            for part, changed in ledger.execute(stale):
                parts.drop(part, json.loads(changed))
            (total,) = ledger.execute("SELECT count(*) FROM missing").fetchone()
            names = (os.fsdecode(name) for (name,) in ledger.execute("SELECT name FROM missing ORDER BY turn"))
            files = ledger.execute("SELECT path, bytes, modified_ns FROM missing ORDER BY turn")
            errors = []
            for file, outcome in tracked(zip(files, model.embed_each(names), strict=True), total, progress):
                if isinstance(outcome, PictureError):
                    errors.append(str(outcome))
                else:
                    parts.add(file, outcome)
    return Written(total - len(errors), wanted - total, tuple(errors))


def _listed(paths: Iterable[str | os.PathLike[str]]) -> Iterator[tuple[str, int, int, bytes]]:
    for file in find_pictures(*paths):
        path, size, modified = storable(os.path.abspath(file)), -1, -1  # noqa: PTH100 (links stay as they were named)
        with contextlib.suppress(OSError):  # the loader will name it
            status = file.stat()
            size, modified = status.st_size, status.st_mtime_ns
        yield path, size, modified, os.fsencode(file)


class _Parts:
    """The files of the folder. Each appears whole or not at all; Parquet readers skip the names with a dot in front."""

    def __init__(self, folder: Path, model: Model) -> None:
        self._arrow = arrow = require("pyarrow", "parquet", "Writing Parquet")
        self._parquet = require("pyarrow.parquet", "parquet", "Writing Parquet")
        self._folder, self._model = folder, model
        self._rows: list[tuple[tuple[str, int, int], Embedded]] = []
        self._started = time.monotonic()
        stamp = {"format_version": FORMAT_VERSION, "model": model.reference, "fingerprint": model.fingerprint}
        columns = {"path": arrow.string(), "bytes": arrow.int64(), "modified_ns": arrow.int64()}
        columns |= {"sha256": arrow.string(), "vector": arrow.list_(arrow.float32(), model.dimension)}
        self._schema = arrow.schema(columns, {"lookalike": json.dumps(stamp)})

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder, and on leaving write what has been added, even after Ctrl-C or a lost cluster."""
        if self._folder.exists() and not self._folder.is_dir():
            raise InputError(f"{self._folder} is a file. Vectors go into a folder: give a new name.")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._files()
            with holding(self._folder):
                try:
                    yield
                finally:
                    self._flush()
        except OSError as error:
            raise InputError(f"{self._folder} cannot be written ({error}). Put that right, and run again.") from error

    def stored(self) -> Iterator[tuple[str, int, int, str]]:
        for file in self._files():
            table = self._read(file, ["path", "bytes", "modified_ns"])
            for path, size, modified in zip(*table.to_pydict().values(), strict=True):
                yield path, size, modified, file.name

    def drop(self, part: str, paths: list[str]) -> None:
        table, unwanted = self._read(self._folder / part), set(paths)
        kept = table.filter([path not in unwanted for path in table["path"].to_pylist()])
        if len(kept):
            self._write(kept, part)
        else:
            (self._folder / part).unlink()

    def add(self, file: tuple[str, int, int], embedded: Embedded) -> None:
        self._rows.append((file, embedded))
        is_full = len(self._rows) * embedded.vector.nbytes >= _BYTES_PER_PART
        if is_full or time.monotonic() - self._started > _SECONDS_PER_PART:
            self._flush()

    def _flush(self) -> None:
        rows, self._rows, self._started = self._rows, [], time.monotonic()
        if rows:
            numbers = np.concatenate([embedded.vector for _, embedded in rows])
            vectors = self._arrow.FixedSizeListArray.from_arrays(numbers, self._model.dimension)
            columns = [*zip(*((*file, embedded.digest) for file, embedded in rows), strict=True), vectors]
            name = f"part-{time.time_ns()}-{uuid.uuid4().hex[:8]}.parquet"
            self._write(self._arrow.table(columns, schema=self._schema), name)

    def _write(self, table: Any, name: str) -> None:
        staging = self._folder / ".staging"
        with staging.open("wb") as stream:
            self._parquet.write_table(table, stream, use_dictionary=False)
        flush(staging)
        staging.replace(self._folder / name)

    def _files(self) -> list[Path]:
        files = sorted(file for file in self._folder.iterdir() if not file.name.startswith((".", "_")))
        if other := next((file for file in files if not file.match("part-*.parquet")), None):
            raise InputError(f"{self._folder} holds other files, such as {other.name}. Give a new or empty folder.")
        return files

    def _read(self, file: Path, columns: list[str] | None = None) -> Any:
        try:
            with file.open("rb") as stream:
                opened = self._parquet.ParquetFile(stream)
                stamp = json.loads(opened.schema_arrow.metadata[b"lookalike"])
                table = opened.read(columns) if stamp["format_version"] <= FORMAT_VERSION else None
        except (self._arrow.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} is damaged, or is not lookalike's. Move it away, and run again.") from error
        if table is None:
            raise InputError(f"{file} was written by a newer lookalike. Upgrade, or give a new folder.")
        if stamp["fingerprint"] != self._model.fingerprint:
            raise InputError(
                f'{self._folder} holds vectors of another model, "{stamp["model"]}". Use that one, or a new folder.'
            )
        return table
