"""The command that checks a claim: two pictures, a picture and a label, or a list of pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike.cli import options
from lookalike.cli.output import Answers, Line, exit_status, progress_bar, say
from lookalike.core.text import chance
from lookalike.datasets.pairs import Pair, read_pairs
from lookalike.errors import InputError, PictureError
from lookalike.gallery import Gallery
from lookalike.results import Verification

_PAIRS_AT_ONCE = 256


def verify(
    first: Annotated[Path | None, typer.Argument(metavar="PICTURE")] = None,
    second: Annotated[Path | None, typer.Argument(metavar="OTHER")] = None,
    label: Annotated[
        str | None, typer.Option("--label", "-l", help="Check PICTURE against this label of the gallery.")
    ] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="LIST", help="Check each pair of a CSV list, or of LFW's pairs.txt.")
    ] = None,
    gallery: Annotated[
        str | None,
        typer.Option(metavar="GALLERY_OR_FOLDER", help="It shows how alike different things can be."),
    ] = None,
    box: Annotated[
        str | None,
        typer.Option(metavar="L,T,R,B", help="Use only this part of PICTURE, in pixels or with %."),
    ] = None,
    false_accept_rate: options.RateOption = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 3 unless every answer is yes.")] = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Say whether a picture is what it claims to be: the same kind as another, or of a label.

    Examples:
      lookalike verify a.jpg b.jpg --gallery examples/
      lookalike verify cheque.png --label ana --gallery signatures.db
      lookalike verify --pairs pairs.csv --csv
    """
    if sum(given is not None for given in (second, label, pairs)) != 1 or (first is None) != (pairs is not None):
        raise InputError("Give two pictures, or one picture with --label, or --pairs alone.")
    if label is not None and not gallery:
        raise InputError("--label needs the gallery that holds that label. Name it with --gallery.")
    if box and first is None:
        raise InputError("--box goes with a picture, not with --pairs.")
    columns = ["same", "confidence", "score", "rough"]
    rows = Answers(["first", "second", *columns, "error"] if pairs else columns, as_json=as_json, as_csv=as_csv)
    asked = options.regions(first, [box] if box else None)[0] if first else None
    listed = read_pairs(pairs) if pairs else []
    opened, has_faults = options.open_examples(gallery, model, device)
    outcomes: Iterable[tuple[Pair | None, Verification | PictureError]]
    if asked is None:
        outcomes = _verify_pairs(opened, listed, false_accept_rate)
    elif second is None:
        outcomes = [(None, opened.verify_label(str(label), asked, false_accept_rate=false_accept_rate))]
    else:
        outcomes = [(None, opened.verify(asked, second, false_accept_rate=false_accept_rate))]
    notes, agreements = dict[str | None, None](), list[bool]()
    with rows:
        for pair, outcome in outcomes:
            place = {"first": str(pair.first), "second": str(pair.second)} if pair else {}
            if isinstance(outcome, PictureError):
                rows.unreadable(outcome, place)
                continue
            shown = {"confidence": chance(outcome.confidence)} | ({"same": "cannot tell"} if outcome.undecided else {})
            rows.answer("same" if outcome.same else "different", place | asdict(outcome), Line(shown=shown))
            notes[outcome.note] = None
            if pair and pair.same is not None:
                agreements.append(pair.same == outcome.same)
    if listed:
        agreed = f" {sum(agreements):,} of {len(agreements):,} agree with the list." if agreements else ""
        say(rows.summary("pair") + agreed)
    for note in filter(None, notes):
        say(note, kind="note")
    exit_status(partly_done=has_faults or bool(rows.errors), check_failed=check and "different" in rows.tally)


def _verify_pairs(
    gallery: Gallery, pairs: list[Pair], rate: float | None
) -> Iterator[tuple[Pair, Verification | PictureError]]:
    """The pictures are embedded in blocks, which keeps every core busy."""
    with progress_bar("Verifying") as progress:
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            block = pairs[start : start + _PAIRS_AT_ONCE]
            files = list(dict.fromkeys(file for pair in block for file in (pair.first, pair.second)))
            embedded = dict(zip(files, gallery.model.embed_each(files), strict=True))
            for pair in block:
                one, other = embedded[pair.first], embedded[pair.second]
                if isinstance(one, PictureError):
                    yield pair, one
                elif isinstance(other, PictureError):
                    yield pair, other
                else:
                    yield pair, gallery.verify(one.vector, other.vector, false_accept_rate=rate)
            progress(start + len(block), len(pairs))
