"""The command that measures a model on labelled pictures, or checks a gallery against itself."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lookalike.cli import options
from lookalike.cli.output import PARTLY_DONE, Rows, progress_bar, say
from lookalike.core.text import printable
from lookalike.errors import InputError
from lookalike.models.catalogue import default_name
from lookalike.reports import check_writable

if TYPE_CHECKING:
    from lookalike.evaluation import CheckUp, Evaluation

_TASK, _GROUPS = "The task", "Groups"
_SHARES = ["accuracy", "ci95", "auroc", "found", "false_accepts", "ece", "pair_auc", "eer", "map"]
_VERIFICATION_SHARES = ["eer", "ci95", "auc", "accuracy", "standard_error"]


def evaluate(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A labelled folder, a list of pictures or of pairs, or a gallery.")
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME_OR_FOLDER", help="A model's name or folder. Repeat it to compare several."),
    ] = None,
    head: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="own (the default), adaptive, cosine, euclidean or nearest. Repeatable."),
    ] = None,
    queries: Annotated[
        Path | None,
        typer.Option(metavar="DATA", help="Ask about these labelled pictures instead.", rich_help_panel=_TASK),
    ] = None,
    ways: Annotated[
        int | None, typer.Option(metavar="N", help="Labels an episode. By default all.", rich_help_panel=_TASK)
    ] = None,
    shots: Annotated[
        list[str] | None,
        typer.Option(
            metavar="K|all",
            help="Examples a label. Repeatable. By default 1 and 5, or all with --queries.",
            rich_help_panel=_TASK,
        ),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="By default 5 to 600, by the task's size.", rich_help_panel=_TASK)
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the episodes.", rich_help_panel=_TASK)] = 0,
    max_pictures: Annotated[
        int | None, typer.Option(metavar="N", help="Sample a larger set. By default 20,000.", rich_help_panel=_TASK)
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(
            metavar="apart|within",
            help="Keep each group (part, patient) on one side of an episode, or each episode in one group (alphabet).",
            rich_help_panel=_GROUPS,
        ),
    ] = None,
    group_pattern: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="The part of a file name that names its group.", rich_help_panel=_GROUPS),
    ] = None,
    group_folder: Annotated[
        int | None,
        typer.Option(metavar="LEVEL", help="Which folder names the group; 1 is the top.", rich_help_panel=_GROUPS),
    ] = None,
    check_up: Annotated[
        bool, typer.Option("--check-up", help="Check a folder's pictures against each other, as for a gallery.")
    ] = False,
    false_accept_rate: Annotated[
        list[float] | None,
        typer.Option(
            "--false-accept-rate",
            "--false-alarm-rate",
            metavar="RATE",
            help="The share of unknown pictures that may be accepted; 0.05. Repeatable for pairs and forgeries.",
        ),
    ] = None,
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

    task: dict[str, Any] = {
        "queries": queries,
        "head": head,
        "ways": ways,
        "shots": [int(count) if count.isdecimal() else count for count in shots] if shots else None,
        "episodes": episodes,
        "max_pictures": max_pictures,
        "groups": groups,
        "group_pattern": group_pattern,
        "group_folder": group_folder,
        "false_accept_rate": false_accept_rate,
    }
    if report:
        check_writable(report)
    if "://" not in data and not Path(data).exists():
        raise InputError(f"{data} does not exist. Check the path.")
    if not check_up and categories_in(Path(data)):
        evaluate_parts(data, task, model, device, seed, report, as_json, as_csv)
        return
    if not check_up and (photos := annotated_photos(data, task)):
        evaluate_scenes(photos, data, task, model, device, seed, report, as_json, as_csv)
        return
    if check_up or not options.is_labelled_source(data):
        rows = Rows(["finding", "label", "other_label", "id", "path", "reason"], as_json=as_json, as_csv=as_csv)
        given = [name for name, value in task.items() if value is not None] + ["model twice"] * (len(model or ()) > 1)
        if given:
            raise InputError(
                f"A check-up does not take --{given[0].replace('_', '-')}. "
                "Leave it out, or evaluate a labelled folder without --check-up."
            )
        gallery, has_faults = options.open_examples(data, model[0] if model else None, device)
        outcome: CheckUp | Evaluation = evaluation.check_up(gallery, report=report)
    else:
        rows = Rows(["model", "head", "ways", "shots", *_SHARES], as_json=as_json, as_csv=as_csv)
        models = [options.load_model(name, device) for name in dict.fromkeys(model or [default_name()])]
        with progress_bar("Reading the pictures") as progress:
            outcome = evaluation.evaluate(
                data, model=models, seed=seed, report=report, skip_errors=True, progress=progress, **task
            )
        for error in outcome.errors:
            say(error, kind="error")
        has_faults = bool(outcome.errors)
        if outcome.verifications:
            accepts = [f"accepts_at_{rate}" for rate in outcome.verifications[0].true_accepts_at]
            rows = Rows(["model", "against", "shots", *_VERIFICATION_SHARES, *accepts], as_json=as_json, as_csv=as_csv)
    if as_json or as_csv:
        say(outcome.verdict)
    else:
        print(printable(outcome.verdict), end="\n\n")
    with rows:
        if isinstance(outcome, evaluation.Evaluation):
            _print_results(rows, outcome)
            _print_verifications(rows, outcome)
        elif as_json:
            rows.add(asdict(outcome))
        else:
            _print_findings(rows, outcome)
    for note in outcome.notes:
        say(note, kind="note")
    if has_faults:
        raise typer.Exit(PARTLY_DONE)


def _print_results(rows: Rows, evaluation: "Evaluation") -> None:
    for result in evaluation.results:
        record = asdict(result)
        flat = (record["open_set"] or {}) | {
            "pair_auc": result.verification.auc,
            "eer": result.verification.equal_error_rate,
            "map": result.retrieval.mean_average_precision,
        }
        shown = {name: f"{value:.1%}" for name, value in (record | flat).items() if name in _SHARES}
        rows.add(record, flat=flat, shown=shown | {"ci95": f"±{100 * result.ci95:.1f}"})


def _print_verifications(rows: Rows, evaluation: "Evaluation") -> None:
    for result in evaluation.verifications:
        record = asdict(result)
        flat = {f"accepts_at_{rate}": share for rate, share in result.true_accepts_at.items()}
        flat["eer"] = result.equal_error_rate
        shown = {name: f"{value:.1%}" for name, value in (record | flat).items() if isinstance(value, float)}
        rows.add(record, flat=flat, shown=shown | {"ci95": f"±{100 * result.ci95:.1f}"})


def _print_findings(rows: Rows, found: "CheckUp") -> None:
    for need in found.needs:
        rows.add({"finding": "needs a picture", "other_label": need.rival} | asdict(need), shown={"other_label": None})
    for pair in found.confusable:
        labels = {"label": pair.first.label, "other_label": pair.second.label}
        rows.add({"finding": "confusable", "reason": pair.reason} | labels)
    for suspect in found.suspects:
        other = suspect.looks_like.label if suspect.looks_like else None
        record = {"finding": "suspect", "other_label": other, "reason": suspect.reason} | asdict(suspect.example)
        rows.add(record, shown={"other_label": None, "path": Path(suspect.example.path or "").name})
