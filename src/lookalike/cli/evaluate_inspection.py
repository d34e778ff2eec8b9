"""What `evaluate` does with a folder in MVTec AD's layout."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import typer

from lookalike.cli import options
from lookalike.cli.output import PARTLY_DONE, Rows, progress_bar, say
from lookalike.core.text import printable
from lookalike.errors import InputError
from lookalike.evaluation.inspection import evaluate_inspection
from lookalike.evaluation.inspection.run import RATES
from lookalike.inspection import Settings
from lookalike.models.catalogue import LIGHT

_SHARES = ["auroc", "pixel_auroc", "pro", "caught", "false_alarms", *(f"caught_at_{rate:g}" for rate in RATES)]


def evaluate_parts(
    data: str,
    task: dict[str, Any],
    models: list[str] | None,
    device: str,
    seed: int,
    report: Path | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """`task` holds the options of `evaluate` that were given, or None, by name."""
    rows = Rows(["category", "model", "shots", *_SHARES], as_json=as_json, as_csv=as_csv)
    given = {name: value for name, value in task.items() if value is not None}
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
    for error in outcome.errors:
        say(error, kind="error")
    if as_json or as_csv:
        say(outcome.verdict)
    else:
        print(printable(outcome.verdict), end="\n\n")
    with rows:
        for result in outcome.results:
            record, flat = asdict(result), {f"caught_at_{rate}": share for rate, share in result.caught_at.items()}
            shown = {name: f"{value:.1%}" for name, value in (record | flat).items() if isinstance(value, float)}
            rows.add(record, flat=flat, shown=shown)
    for note in outcome.notes:
        say(note, kind="note")
    if outcome.errors:
        raise typer.Exit(PARTLY_DONE)
