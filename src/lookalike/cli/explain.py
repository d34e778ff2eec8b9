"""Draw why a picture matches an example."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import PARTLY_DONE, Rows, say
from lookalike.errors import InputError
from lookalike.files.staging import staged

_SIGNATURE = "lookalike explain"


def explain(
    examples: options.ExamplesArgument,
    picture: Annotated[Path, typer.Argument(metavar="PICTURE")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The PNG to write.")] = Path("why.png"),
    label: Annotated[str | None, typer.Option("--label", "-l", help="Compare with this label, not the best.")] = None,
    box: options.BoxesOption = None,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Draw a heat map of the parts of a picture that match its closest example.

    Example:
      lookalike explain parts.db new.jpg --out why.png
    """
    from PIL.PngImagePlugin import PngInfo

    from lookalike import explanation

    _check_replaceable(out)
    image, *more = options.regions(picture, box)
    if more:
        raise InputError("A heat map shows one box. Give --box once, and run the command again for the next.")
    gallery, has_faults = options.open_examples(examples, model, device)
    result = explanation.explain(image, gallery, label=label)
    assert result.example
    signed = PngInfo()
    signed.add_text("Software", _SIGNATURE)
    with staged(out) as draft:
        result.render().save(draft, "PNG", pnginfo=signed)
    if as_json:
        record = {"path": str(picture), "example": asdict(result.example), **result.grids()}
        Rows([], as_json=True, as_csv=False).add(record)
    say(f'Wrote {out}: the picture on the left, and the closest example of "{result.example.label}" on the right.')
    if has_faults:
        raise typer.Exit(PARTLY_DONE)


def _check_replaceable(out: Path) -> None:
    """Only an earlier heat map is overwritten, since a slip of the keyboard could name one of the user's pictures."""
    if out.suffix.lower() != ".png":
        raise InputError(f"--out is {out}. Give a file name that ends in .png.")
    if out.exists() and not (out.is_file() and _SIGNATURE.encode() in _beginning(out)):
        raise InputError(f"{out} exists and is not a heat map. Give --out another name.")


def _beginning(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(128)
