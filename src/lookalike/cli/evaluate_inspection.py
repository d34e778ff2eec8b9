"""Measuring inspection: `sign-off`, and what `evaluate` does with a folder in MVTec AD's layout."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from lookalike.cli import options
from lookalike.cli.output import Rows, finish, progress_bar
from lookalike.errors import InputError
from lookalike.evaluation.inspection import evaluate_inspection, signing
from lookalike.evaluation.inspection.run import RATES
from lookalike.inspection import Inspector, Settings
from lookalike.models.catalogue import LIGHT
from lookalike.reports import check_writable

_SHARES = ["auroc", "pixel_auroc", "pro", "caught", "false_alarms", *(f"caught_at_{rate:g}" for rate in RATES)]


def sign_off(
    parts: Annotated[
        Path, typer.Argument(metavar="PARTS", help="A folder with good/, and a subfolder for each kind of defect.")
    ],
    inspector: Annotated[
        str | None,
        typer.Option(metavar="FILE_OR_URL", help="A stored inspector. By default half of the good parts make one."),
    ] = None,
    false_alarm_rate: Annotated[
        list[float] | None, typer.Option(metavar="RATE", help="Repeatable. By default six, from 0.001 to 0.2.")
    ] = None,
    report: options.ReportOption = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
) -> None:
    """Count the defects that escape and the good parts that fail, at several false-alarm rates.

    Examples:
      lookalike sign-off checked/ --inspector line1.db --report sign-off.html
      lookalike inspect line1.db --false-alarm-rate 0.02 --save
    """
    rows = Rows([], as_json=as_json, as_csv=as_csv)
    if report:
        check_writable(report)
    with options.open_as(Inspector, inspector, model, device) as opened, progress_bar("Inspecting") as progress:
        result = signing.sign_off(
            parts, opened, rates=false_alarm_rate or signing.RATES, report=report, progress=progress
        )
    headings, *lines = result.table()
    rows.add_columns(headings)
    with rows:
        for record in (
            [each.as_dict() for each in result.rates]
            if as_json
            else (dict(zip(headings, line, strict=True)) for line in lines)
        ):
            rows.add(record)
    stored = shlex.quote(opened.location or "INSPECTOR")
    advice = (
        "In brackets: the most that the share can be, with 95% confidence.",
        f"To store a rate: lookalike inspect {stored} --false-alarm-rate RATE --save",
    )
    finish([*result.notes, *advice], result.errors)


def evaluate_parts(
    data: str, given: dict[str, Any], models: list[str] | None, device: str, seed: int, report: Path | None, rows: Rows
) -> None:
    """`given` holds the options of `evaluate` that were given, by name."""
    rows.add_columns(["category", "model", "shots", *_SHARES])
    shots, draws = given.pop("shots", ["all"]), given.pop("episodes", 1)
    rate, *more_rates = given.pop("false_accept_rate", [Settings.false_alarm_rate])
    if refused := [*given, *["false_alarm_rate twice"] * bool(more_rates)]:
        raise InputError(
            f"{data} is in MVTec AD's layout, and evaluating inspection does not take "
            f"--{refused[0].replace('_', '-')}. Leave it out."
        )
    settings = Settings(rate)
    loaded = [options.load_model(name, device) for name in dict.fromkeys(models or [LIGHT])]
    with progress_bar("Inspecting") as progress:
        outcome = evaluate_inspection(
            data,
            models=loaded,
            shots=shots,
            draws=draws,
            seed=seed,
            settings=settings,
            report=report,
            progress=progress,
        )
    rows.introduce(outcome.verdict)
    with rows:
        for result in outcome.results:
            rows.add_shares(result.as_dict(), {f"caught_at_{rate}": share for rate, share in result.caught_at.items()})
    finish(
        [*outcome.notes, "For the escapes of each kind of defect, see --report, or run: lookalike sign-off"],
        outcome.errors,
    )
