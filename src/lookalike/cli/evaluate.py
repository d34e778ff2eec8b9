"""The command that measures a model on labelled pictures, or checks a gallery against itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lookalike.cli import options
from lookalike.cli.output import Rows, finish, progress_bar
from lookalike.errors import InputError
from lookalike.models.catalogue import default_name
from lookalike.reports import check_writable

if TYPE_CHECKING:
    from lookalike.evaluation import CheckUp, Evaluation

_SHARES = ["accuracy", "ci95", "auroc", "found", "false_accepts", "ece", "pair_auc", "eer", "map"]
_VERIFICATION_SHARES = ["eer", "ci95", "auc", "accuracy", "standard_error"]


def _option(metavar: str, help: str, *flags: str, panel: str = "The task") -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, rich_help_panel=panel)


@dataclass(frozen=True)
class Task:
    """The options that not every kind of data takes."""

    queries: Annotated[Path | None, _option("DATA", "Ask about these labelled pictures instead.")] = None
    head: Annotated[
        list[str] | None, _option("NAME", "own (the default), adaptive, cosine, euclidean or nearest. Repeatable.")
    ] = None
    ways: Annotated[int | None, _option("N", "Labels an episode. By default all.")] = None
    shots: Annotated[
        list[str] | None, _option("K|all", "Examples a label. Repeatable. By default 1 and 5, or all with --queries.")
    ] = None
    episodes: Annotated[int | None, _option("N", "By default 5 to 600, by the task's size.")] = None
    max_pictures: Annotated[int | None, _option("N", "Sample a larger set. By default 20,000.")] = None
    false_accept_rate: Annotated[
        list[float] | None,
        _option(
            "RATE",
            "The share of unknown pictures that may be accepted; 0.05. Repeatable for pairs and forgeries.",
            "--false-accept-rate",
            "--false-alarm-rate",
        ),
    ] = None
    groups: Annotated[
        str | None,
        _option(
            "apart|within", "Keep a group (part, patient) on one side, or an episode in one group.", panel="Groups"
        ),
    ] = None
    group_pattern: Annotated[
        str | None, _option("REGEX", "The part of a file name that names its group.", panel="Groups")
    ] = None
    group_folder: Annotated[
        int | None, _option("LEVEL", "Which folder names the group; 1 is the top.", panel="Groups")
    ] = None


def evaluate(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A labelled folder, a list of pictures or of pairs, or a gallery.")
    ],
    task: Task,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME_OR_FOLDER", help="A model's name or folder. Repeat it to compare several."),
    ] = None,
    seed: Annotated[int, _option("N", "Chooses the episodes.")] = 0,
    check_up: Annotated[
        bool, typer.Option("--check-up", help="Check a folder's pictures against each other, as for a gallery.")
    ] = False,
    report: options.ReportOption = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    as_csv: options.CsvOption = False,
    device: options.DeviceOption = "cpu",
) -> None:
    """Measure how well recognition works on your pictures, or find a gallery's weak spots.

    Examples:
      lookalike evaluate pictures/ --report report.html
      lookalike evaluate pictures/ --ways 5 --shots 1 --model dinov2-small --model ./mine
      lookalike evaluate examples/ --queries new/
      lookalike evaluate signatures/ --false-accept-rate 0.02
      lookalike evaluate mvtec/bottle/ --shots 8
      lookalike evaluate annotations.json --shots 1
      lookalike evaluate parts.db
    """
    from lookalike import evaluation
    from lookalike.cli.evaluate_finding import annotated_photos, evaluate_scenes
    from lookalike.cli.evaluate_inspection import evaluate_parts
    from lookalike.evaluation.inspection import categories_in

    rows = Rows([], as_json=as_json, as_csv=as_csv)
    given = {name: value for name, value in vars(task).items() if value is not None}
    if task.shots:
        given["shots"] = [int(count) if count.isdecimal() else count for count in task.shots]
    if report:
        check_writable(report)
    if "://" not in data and not Path(data).exists():
        raise InputError(f"{data} does not exist. Check the path.")
    if not check_up and categories_in(Path(data)):
        evaluate_parts(data, given, model, device, seed, report, rows)
    elif not check_up and (photos := annotated_photos(data, given)):
        evaluate_scenes(photos, data, given, model, device, seed, report, rows)
    elif check_up or not options.is_labelled_source(data):
        if refused := [*given, *["model twice"] * (len(model or ()) > 1)]:
            raise InputError(
                f"A check-up does not take --{refused[0].replace('_', '-')}. "
                "Leave it out, or evaluate a labelled folder without --check-up."
            )
        gallery, has_faults = options.open_examples(data, model[0] if model else None, device)
        _print_findings(rows, found := evaluation.check_up(gallery, report=report))
        finish(found.notes, (), has_faults=has_faults)
    else:
        models = [options.load_model(name, device) for name in dict.fromkeys(model or [default_name()])]
        with progress_bar("Reading the pictures") as progress:
            outcome = evaluation.evaluate(
                data, model=models, seed=seed, report=report, skip_errors=True, progress=progress, **given
            )
        rows.introduce(outcome.verdict)
        (_print_verifications if outcome.verifications else _print_results)(rows, outcome)
        finish(outcome.notes, outcome.errors)


def _print_results(rows: Rows, evaluation: "Evaluation") -> None:
    rows.add_columns(["model", "head", "ways", "shots", *_SHARES])
    with rows:
        for result in evaluation.results:
            record, pairs, search = result.as_dict(), result.verification, result.retrieval
            flat = {"pair_auc": pairs.auc, "eer": pairs.equal_error_rate, "map": search.mean_average_precision}
            rows.add_shares(record, flat | (record["open_set"] or {}), ci95=f"±{100 * result.ci95:.1f}")


def _print_verifications(rows: Rows, evaluation: "Evaluation") -> None:
    accepts = [f"accepts_at_{rate}" for rate in evaluation.verifications[0].true_accepts_at]
    rows.add_columns(["model", "against", "shots", *_VERIFICATION_SHARES, *accepts])
    with rows:
        for result in evaluation.verifications:
            flat = dict(zip(accepts, result.true_accepts_at.values(), strict=True), eer=result.equal_error_rate)
            rows.add_shares(result.as_dict(), flat, ci95=f"±{100 * result.ci95:.1f}")


def _print_findings(rows: Rows, found: "CheckUp") -> None:
    rows.introduce(found.verdict)
    rows.add_columns(["finding", "label", "other_label", "id", "path", "reason"])
    with rows:
        if rows.as_json:
            rows.add(found.as_dict())
            return
        for need in found.needs:
            rows.add(
                {"finding": "needs a picture", "other_label": need.rival} | vars(need), shown={"other_label": None}
            )
        for pair in found.confusable:
            labels = {"label": pair.first.label, "other_label": pair.second.label}
            rows.add({"finding": "confusable", "reason": pair.reason} | labels)
        for suspect in found.suspects:
            other = suspect.looks_like.label if suspect.looks_like else None
            record = {"finding": "suspect", "other_label": other, "reason": suspect.reason} | vars(suspect.example)
            rows.add(record, shown={"other_label": None, "path": Path(suspect.example.path or "").name})
