"""The command that writes a gallery or an inspector as one ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import print_json
from lookalike.collection.stores import kind_of
from lookalike.errors import InputError
from lookalike.export import export_onnx
from lookalike.gallery import Gallery
from lookalike.inspection import Inspector


def export(
    store: Annotated[str, typer.Argument(metavar="STORE", help="A gallery or an inspector: a file, or a URL.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.onnx", help="The file to write.")],
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Write one ONNX file from a picture's pixels to the decision, and check it against lookalike's own answers.

    Example:
      lookalike export parts.db --out parts.onnx
    """
    if out.suffix.lower() != ".onnx":
        raise InputError(f"--out is {out}. Give a file name that ends in .onnx.")
    is_inspector = kind_of(store, create=False) == "inspector"
    written = export_onnx((Inspector if is_inspector else Gallery)(store, model=model, create=False), out)
    if as_json:
        print_json({"path": out, **written.as_dict()})
        return
    print(f"Wrote {out} ({written.size / 1e6:,.0f} MB), for a rate of {written.rate:g} unless it is given another.")
    print(
        f"It agrees on {written.agreed} of {written.checked} stored and altered examples, and its "
        f"{'score' if is_inspector else 'confidence'} differs by at most {written.largest_difference:.4f}."
    )
