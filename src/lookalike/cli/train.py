"""Commands that train a model, repeat the published experiments, and fetch their pictures."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lookalike.cli import options
from lookalike.cli.output import print_json, say
from lookalike.core.text import printable
from lookalike.errors import InputError, require
from lookalike.train.result import checkpoint_of
from lookalike.train.settings import Settings

DataOption = Annotated[
    Path, typer.Option("--data", metavar="FOLDER", help="Holds omniglot/, mnist/ and, if it is needed, grocery/.")
]


def train(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A labelled folder or its zip, writers with forgeries, or a list of pictures or pairs."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the model and its report go.")],
    settings: Settings,
    name: Annotated[str | None, typer.Option(help="The model's name; by default the folder's.")] = None,
    licence: Annotated[str, typer.Option(help="Recorded in the model.")] = "not stated",
    report: Annotated[bool, typer.Option(help="Write report.html into the folder.")] = True,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from FOLDER.checkpoint.")] = False,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Learn to compare your kind of picture, and write a model that runs without PyTorch.

    Examples:
      lookalike train symbols/ --out my-model --minutes 5
      lookalike train signatures/ --method siamese --minutes 15 --out my-signatures
      lookalike train data/omniglot/images_background --method siamese --out siamese
    """
    from lookalike.evaluation.wording import likely_range
    from lookalike.train import train as run_training

    given: Any = vars(settings) | {"name": name, "licence": licence, "report": report, "resume": resume}
    try:
        result = run_training(data, out, progress=True, **given)
    except KeyboardInterrupt:
        if checkpoint_of(out.resolve()).exists():
            say("Stopped. To go on from the last checkpoint, repeat the command with --resume.")
        raise
    if not result.wrote_model:
        return
    if as_json:
        print_json(result.as_dict())
        return
    say(f"Trained for {result.seconds / 60:.1f} minutes ({result.epochs:.1f} epochs), until {result.stopped}.")
    if result.accuracy is not None:
        print(
            f"One-shot accuracy on the validation classes: {result.accuracy:.1%} "
            f"({likely_range(result.accuracy, result.ci95 or 0)}; guessing gets {result.chance:.0%})"
        )
    if result.equal_error_rate is not None:
        print(f"Equal errors against their hard negatives, from one example: {result.equal_error_rate:.1%}")
    if result.test_accuracy is not None:
        print(f"One-shot accuracy on the test classes: {result.test_accuracy:.1%}")
    use = "recognize EXAMPLES PICTURES" if result.equal_error_rate is None else "verify PICTURE --label L --gallery G"
    say(f"Use it with: lookalike {use} --model {result.folder}")
    if result.report:
        say(f"Report: {result.report}")


def reproduce(
    experiments: Annotated[
        list[str] | None, typer.Argument(metavar="[EXPERIMENT]...", help="Name none to list them.")
    ] = None,
    data: DataOption = Path("data"),
    models: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Trained models are kept here, and used again.")
    ] = Path("reproduced"),
    only: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Just this row; may be repeated.")] = None,
    time_scale: Annotated[float, typer.Option(help="Multiplies every training budget.")] = 1.0,
    seed: Annotated[int, typer.Option(help="For training; the questions stay the same.")] = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Train and measure the published systems, and print our figures beside theirs as Markdown tables.

    Examples:
      lookalike download omniglot
      lookalike reproduce baselines within-alphabet --only hausdorff --only prototypical
    """
    require("torch", "train", "Reproducing the experiments")
    from lookalike.train.reproduce import tables
    from lookalike.train.reproduce.experiments import EXPERIMENTS
    from lookalike.train.reproduce.workspace import Workspace

    if not experiments:
        for name, experiment in EXPERIMENTS.items():
            print(f"{name:18}{experiment.title}: {', '.join(experiment.reported)}")
        return
    tables.check_names(experiments, only or ())
    if not time_scale > 0:
        raise InputError(f"--time-scale is {time_scale}; it must be above 0.")
    with Workspace(data, models, seed=seed, time_scale=time_scale) as workspace:
        for name in experiments:
            figures = tables.run_experiment(name, workspace, only or ())
            if as_json:
                for figure in figures:
                    print_json(figure)
            elif rows := list(figures):
                print(f"{EXPERIMENTS[name].title}\n\n{tables.markdown(rows)}\n", flush=True)


def download(
    name: Annotated[Literal["omniglot", "mnist"], typer.Argument(metavar="omniglot|mnist")],
    data: DataOption = Path("data"),
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="Fetch the same files from here.")] = None,
) -> None:
    """Fetch a public set of pictures for training and for the published experiments.

    Example:
      lookalike download omniglot --data data
    """
    from lookalike.datasets.download import download as fetch

    say(f"Fetching {name}.")
    print(printable(str(fetch(name, data, mirror=mirror))))
