"""Draw why a picture matches an example."""

from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import exit_status, print_json, say
from lookalike.errors import InputError
from lookalike.files import check_writable, write_file
from lookalike.images import encode

_SIGNATURE = "lookalike explain"


def explain(
    examples: options.ExamplesArgument,
    picture: Annotated[Path, typer.Argument(metavar="PICTURE")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The PNG to write.")] = Path("why.png"),
    label: Annotated[str | None, typer.Option("--label", "-l", help="Compare with this label, not the best.")] = None,
    box: options.BoxesOption = None,
    overwrite: options.OverwriteOption = False,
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

    if out.suffix.lower() != ".png":
        raise InputError(f"--out is {out}. Give a file name that ends in .png.")
    check_writable(out, signature=_SIGNATURE.encode())
    image, *more = options.regions(picture, box)
    if more:
        raise InputError("A heat map shows one box. Give --box once, and run the command again for the next.")
    gallery, has_faults = options.open_examples(examples, model, device)
    result = explanation.explain(image, gallery, label=label)
    assert result.example
    signed = PngInfo()
    signed.add_text("Software", _SIGNATURE)
    write_file(out, encode(result.render(), pnginfo=signed), signature=_SIGNATURE.encode())
    if as_json:
        print_json({"path": picture, **result.as_dict()})
    say(f'Wrote {out}: the picture on the left, and the closest example of "{result.example.label}" on the right.')
    exit_status(partly_done=has_faults)
