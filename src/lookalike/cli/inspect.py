"""The command that passes or fails parts."""

import functools
import io
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from lookalike.batch.streams import BoxSpec, Input
from lookalike.cli import inputs, options
from lookalike.cli.output import Line, progress_bar, say
from lookalike.collection.stores import is_database_url
from lookalike.errors import InputError, PictureError
from lookalike.files import OverwriteError, write_file
from lookalike.images import kind_of
from lookalike.inspection import Defect, Inspection, Inspector, Settings, mask_of, overlay_of
from lookalike.inspection.painting import defect_name
from lookalike.inspection.sheet import SIDE, inspection_card, inspection_sheet, warning_about
from lookalike.reports.sheet import example_uris

_COLUMNS = ["path", "passed", "score", "threshold", "defects", "nearest_good", "error"]
_LINE, _OUTPUT = "The line", "Pictures to write"
_DEFECTS_SHOWN = 3


def inspect(
    good: Annotated[
        str, typer.Argument(metavar="GOOD", help="A folder of good parts, one good picture, or a stored inspector.")
    ],
    run: inputs.Run,
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="The share of good parts that may fail; 0.05.", rich_help_panel=_LINE),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="L,T,R,B",
            help='An area not to inspect, in pixels or with %. May be repeated. "none" drops the stored ones.',
            rich_help_panel=_LINE,
        ),
    ] = None,
    smallest_defect: Annotated[
        float | None,
        typer.Option(
            metavar="PIXELS",
            help="The smallest defect that matters. Large photos are searched in tiles to see it. 0 drops the setting.",
            rich_help_panel=_LINE,
        ),
    ] = None,
    any_angle: Annotated[
        bool | None,
        typer.Option(
            "--any-angle/--upright",
            help="Whether a turned part may pass. By default the good pictures decide.",
            rich_help_panel=_LINE,
        ),
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Store these settings in the inspector.", rich_help_panel=_LINE)
    ] = False,
    masks: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each part's mask of defects.", rich_help_panel=_OUTPUT)
    ] = None,
    overlays: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write each part with its defects drawn on it.", rich_help_panel=_OUTPUT),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 if any part fails.")] = False,
) -> None:
    """Pass or fail each part against a few good ones, and box its defects.

    Examples:
      lookalike inspect good/ new/ --report parts.html
      lookalike inspect line1.db --watch camera/ --json
      lookalike inspect line1.db --ignore 0,0,400,60 --smallest-defect 20 --save
    """
    changes = _changes(false_alarm_rate, ignore, smallest_defect, any_angle)
    if save and _is_pictures(good):
        raise InputError(f"--save needs a stored inspector. Make one first: lookalike add line1.db {good} --good")
    if save and not (run.paths or run.watch):
        _save(_open(good, run.model, "cpu")[0], changes)
        return
    run.prepare(_COLUMNS, keep_frames=bool(overlays))
    files = _PictureFiles(masks, overlays, run.paths or [], run.watch)
    inspector = run.open(good, _open)
    if save:
        _save(inspector, changes)
    settings = replace(inspector.settings, **changes)
    warnings = [warning_about(suspect) for suspect in inspector.suspects(settings=settings)]
    for warning in warnings:
        say(warning, kind="warning")
    ask = functools.partial(Inspector.inspect_each, settings=settings if changes else None)
    sheet, uris = inspection_sheet(settings.false_alarm_rate), example_uris(inspector.picture, SIDE)
    sheet.warnings = warnings
    for item, result in run.answers(inspector, ask, "Inspecting"):
        _print(run, item, result, files.write(item, result))
        if run.report:
            card = functools.partial(inspection_card, result, item.name(), item.image, uris)
            sheet.add(card, priority=result.score / result.threshold)
    limit = inspector.threshold(settings=settings)
    run.has_faults |= bool(files.refused)
    run.finish(sheet, notes=[limit.note] * limit.rough, check_failed=check and "failed" in run.rows.tally)


def _changes(rate: float | None, ignore: list[str] | None, smallest: float | None, any_angle: bool | None) -> Any:
    """The settings that the options give, checked."""
    given = {"false_alarm_rate": rate, "ignore": ignore, "smallest_defect": smallest, "any_angle": any_angle}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if smallest == 0:
        changes["smallest_defect"] = None
    if ignore:
        try:
            boxes = [BoxSpec.parse(text) for text in ignore if text.lower() != "none"]
        except InputError as error:
            raise InputError(str(error).replace("--box", "--ignore", 1)) from None
        changes["ignore"] = [[edge / 100 if box.in_percent else edge for edge in box.edges] for box in boxes]
    Settings(**changes)
    return changes


def _save(inspector: Inspector, changes: dict[str, Any]) -> None:
    settings = asdict(inspector.configure(**changes))
    say("Stored: " + ", ".join(f"{name.replace('_', ' ')} {value or 'none'}" for name, value in settings.items()) + ".")


def _is_pictures(location: str) -> bool:
    return options.is_labelled_source(location) or (
        not is_database_url(location) and kind_of(Path(location)) == "picture"
    )


def _open(location: str, model: str | None, device: str) -> tuple[Inspector, bool]:
    """Open a stored inspector, or fill one in memory. Also returns whether any picture had to be left out."""
    if not _is_pictures(location):
        return options.open_as(Inspector, location, model, device), False
    inspector = Inspector(model=options.load_model(model or Inspector.DEFAULT_MODEL, device))
    if not options.is_labelled_source(location):
        inspector.add_good(location)
        return inspector, False
    with progress_bar("Reading the good parts") as progress:
        changes = inspector.add_folder(location, skip_errors=True, progress=progress)
    has_faults = options.report_faults(changes)
    if not changes.added:
        raise InputError(f"{location} holds no readable pictures.")
    return inspector, has_faults


def _print(run: inputs.Run, item: Input, result: Inspection, written: dict[str, str]) -> None:
    defects, nearest = [_described(defect) for defect in result.defects], result.nearest_good
    more = [f"{len(defects) - _DEFECTS_SHOWN} more"] * (len(defects) > _DEFECTS_SHOWN)
    shown = {
        "score": f"{result.score:.2f}",
        "threshold": f"{result.threshold:.2f}",
        "defects": "; ".join(defects[:_DEFECTS_SHOWN] + more),
        "nearest_good": Path(nearest.path).name if nearest.path else f"example {nearest.id}",
    }
    flat = {"defects": "; ".join(defects), "nearest_good": nearest.path}
    run.print(item, "passed" if result.passed else "failed", result.as_dict() | written, Line(flat, shown))


def _described(defect: Defect) -> str:
    box = ",".join(map(str, defect.box))
    return f"{defect_name(defect)} at {box}".lstrip()


class _PictureFiles:
    """Writes masks and overlays. They keep a picture's place below the folder that it was found in."""

    def __init__(self, masks: Path | None, overlays: Path | None, paths: list[Path], watch: Path | None) -> None:
        self._folders = {name: folder for name, folder in (("mask", masks), ("overlay", overlays)) if folder}
        self._roots = [path for path in [*paths, watch] if path and path.is_dir()]
        self._owners: dict[Path, str] = {}
        self.refused = 0
        for name, folder in self._folders.items():
            if any(folder.resolve().is_relative_to(root.resolve()) for root in self._roots):
                raise InputError(f"The {name}s in {folder} would be inspected as parts. Choose a folder outside them.")
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Choose another place for the {name}s.")

    def write(self, item: Input, result: Inspection) -> dict[str, str]:
        """Return the files written, by their kind."""
        written = {}
        for name, folder in self._folders.items():
            stem = folder / self._stem(item)
            file = stem.with_name(f"{stem.name}_{name}.{'png' if name == 'mask' else 'jpg'}")
            try:
                picture = overlay_of(result, item.image) if name == "overlay" else mask_of(result)  # type: ignore[arg-type]
            except PictureError as error:  # moved away since it was inspected
                say(f"There is no overlay: {error}", kind="warning")
                continue
            picture.save(content := io.BytesIO(), "PNG" if name == "mask" else "JPEG", quality=90)
            try:
                write_file(file, content.getvalue())
                written[name] = str(file)
            except OverwriteError as error:  # one file in the way must not stop a line
                self.refused += 1
                say(str(error), kind="error")
        return written

    def _stem(self, item: Input) -> Path:
        """Two pictures never share one, as a.png and a.jpg would."""
        path = Path(item.path)
        root = next(
            (root for root in self._roots if path.is_relative_to(root) and ".." not in path.parts[len(root.parts) :]),
            path.parent,
        )
        first = stem = path.relative_to(root).with_suffix("")
        count = 1
        while self._owners.setdefault(stem, item.path) != item.path:
            count += 1
            stem = first.with_name(f"{first.name}-{count}")
        return stem if item.frame is None else stem.with_name(f"{stem.name}-frame{item.frame:06}")
