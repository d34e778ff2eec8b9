"""Commands that train a model, repeat the published experiments, and fetch their pictures."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lookalike.cli import options
from lookalike.cli.output import say
from lookalike.core.text import printable
from lookalike.errors import InputError, require
from lookalike.train import settings
from lookalike.train.settings import Settings

DataOption = Annotated[
    Path, typer.Option("--data", metavar="FOLDER", help="Holds omniglot/, mnist/ and, if it is needed, grocery/.")
]


def _in(panel: str) -> Any:
    return lambda help, *flags: typer.Option(*flags, help=help, rich_help_panel=panel)


_budget, _data, _method, _optimiser = map(_in, ("Budget", "Data", "Method", "Optimiser"))


def train(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A labelled folder or its zip, writers with forgeries, or a list of pictures or pairs."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the model and its report go.")],
    method: Annotated[settings.MethodName, typer.Option(help="How pictures are compared.")] = Settings.method,
    encoder: Annotated[settings.EncoderName, typer.Option(help="auto: fast, strokes or dinov2, by --kind.")] = "auto",
    name: Annotated[str | None, typer.Option(help="The model's name; by default the folder's.")] = None,
    licence: Annotated[str, typer.Option(help="Recorded in the model.")] = "not stated",
    report: Annotated[bool, typer.Option(help="Write report.html into the folder.")] = True,
    seed: Annotated[int, typer.Option(help="Decides the split, the first weights and the batches.")] = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    minutes: Annotated[float | None, _budget("Training time; 10 unless --epochs is given.")] = None,
    epochs: Annotated[float | None, _budget("Passes over the pictures. Such a run repeats exactly.")] = None,
    patience: Annotated[
        int, _budget("Stop after this many checks that are clearly worse than the best; 0 never.")
    ] = Settings.patience,
    resume: Annotated[bool, _budget("Go on from FOLDER.checkpoint.", "--resume")] = False,
    kind: Annotated[settings.Kind, _data("Drawings and signatures are centred and scaled by their ink.")] = "auto",
    size: Annotated[int | None, _data("The height of what the encoder sees, in pixels.")] = None,
    validation: Annotated[float, _data("The share of classes that choose the checkpoint.")] = Settings.validation,
    test: Annotated[float, _data("The share of classes kept for one last measurement.")] = Settings.test,
    augment: Annotated[float, _data("The strength of each picture's distortion; 0 for none.")] = Settings.augment,
    restyle: Annotated[float, _data("The strength of distortions that make new classes.")] = Settings.restyle,
    turns: Annotated[int | None, _data("Orientations used as new classes: 4 rotate, 8 also mirror.")] = None,
    views: Annotated[int | None, _data("Orientations in which the finished model looks at a picture.")] = None,
    ways: Annotated[int | None, _method("Classes in a batch.")] = None,
    shots: Annotated[int, _method("Examples of each class in a batch.")] = Settings.shots,
    queries: Annotated[int, _method("Further pictures of each class in a batch.")] = Settings.queries,
    pairs: Annotated[settings.Pairs, _method("siamese, contrastive: every pair, or independent ones.")] = "all",
    distance: Annotated[settings.Distance, _method("siamese: the weighted distance.")] = Settings.distance,
    unshared: Annotated[bool, _method("siamese: a network for each branch.", "--unshared")] = False,
    margin: Annotated[float | None, _method("contrastive, triplet: the margin.")] = None,
    mining: Annotated[settings.Mining, _method("triplet: which negative is taken.")] = Settings.mining,
    full_context: Annotated[bool, _method("matching: add the LSTMs.", "--full-context")] = False,
    as_published: Annotated[bool, _method("siamese, matching: none of our improvements.", "--as-published")] = False,
    optimiser: Annotated[settings.Optimiser, _optimiser("auto: muon, or adam for a pretrained encoder.")] = "auto",
    learning_rate: Annotated[float | None, _optimiser("The peak rate.")] = None,
    weight_decay: Annotated[float | None, _optimiser("The L2 penalty.")] = None,
    precision: Annotated[settings.Precision, _optimiser("auto: 16 bits where they are faster.")] = "auto",
) -> None:
    """Learn to compare your kind of picture, and write a model that runs without PyTorch.

    Examples:
      lookalike train symbols/ --out my-model --minutes 5
      lookalike train signatures/ --method siamese --minutes 15 --out my-signatures
      lookalike train data/omniglot/images_background --method siamese --out siamese
    """
    arguments = {key: value for key, value in locals().items() if key != "as_json"}
    from lookalike.evaluation.wording import likely_range
    from lookalike.train import train as run_training

    try:
        result = run_training(**arguments, progress=True)
    except KeyboardInterrupt:
        if Path(f"{out.resolve()}.checkpoint").exists():
            say("Stopped. To go on from the last checkpoint, repeat the command with --resume.")
        raise
    if not result.wrote_model:
        return
    if as_json:
        print(json.dumps(asdict(result), default=str))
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
                    print(json.dumps(asdict(figure)), flush=True)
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
