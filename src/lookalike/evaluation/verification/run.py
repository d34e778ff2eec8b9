"""From writers or listed pairs to an `Evaluation`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lookalike.core.text import counted
from lookalike.datasets.forgeries import Writers
from lookalike.datasets.pairs import Pair
from lookalike.errors import InputError
from lookalike.evaluation.metrics import RATES
from lookalike.evaluation.records import Evaluation, VerificationResult
from lookalike.evaluation.request import Embeddings, Request
from lookalike.evaluation.systems import System, names_of
from lookalike.evaluation.verification.rates import summarise
from lookalike.evaluation.verification.report import write_report
from lookalike.evaluation.verification.trials import PAIRS, Trials, listed_trials, writer_trials
from lookalike.evaluation.wording import likely_range, share
from lookalike.images import ImageSource
from lookalike.tasks.recognition import Rule

EPISODES = 10
_MORE_SHOTS = 4
_WRITERS_KEPT = 0.9  # so many must have enough pictures, or those further shots are not tried


def evaluate_pairs(request: Request, pairs: Sequence[Pair], source: Path) -> Evaluation:
    images = list(dict.fromkeys(path for pair in pairs for path in (pair.first, pair.second)))
    embeddings = request.embed(images)
    row_of = {images[row]: row for row in embeddings.digests}
    pairs = [pair for pair in pairs if pair.first in row_of and pair.second in row_of]
    is_same = np.array([pair.same for pair in pairs], bool)
    if is_same.all() or not is_same.any():
        problem = f"Of the readable pairs, {is_same.sum():,} are same and {(~is_same).sum():,} different. Give both."
        raise InputError("\n".join([problem, *embeddings.errors[:3]]))
    rows = np.array([(row_of[pair.first], row_of[pair.second]) for pair in pairs])
    folds = np.unique([pair.fold or "" for pair in pairs], return_inverse=True)[1]
    by_model = zip(request.models, embeddings.vectors, strict=True)
    trials = [[listed_trials(Rule.of(model), vectors, rows, is_same, folds)] for model, vectors in by_model]
    return _evaluation(request, trials, images, embeddings, source, 0, [])


def evaluate_writers(request: Request, writers: Writers, source: Path) -> Evaluation:
    if not writers.genuine:
        raise InputError(f"{source} has no genuine pictures. Put them in WRITER/genuine/.")
    writers, notes = _thinned(writers, request.max_pictures, request.seed)
    pictures = writers.genuine + writers.forged
    images, is_forged = [picture.image for picture in pictures], np.arange(len(pictures)) >= len(writers.genuine)
    names, labels = np.unique(np.array([picture.label for picture in pictures], object), return_inverse=True)
    embeddings = request.embed(images)
    # One of identical pictures, so that no questioned picture is a copy of an example.
    rows = np.array(
        list({(d, labels[row], is_forged[row]): row for row, d in embeddings.digests.items()}.values()), int
    )
    counts = np.bincount(labels[rows[~is_forged[rows]]], minlength=len(names))
    shots = request.shots or ([1, _MORE_SHOTS] if (counts > _MORE_SHOTS).mean() >= _WRITERS_KEPT else [1])
    taking_part = {count: rows[counts[labels[rows]] > count] for count in shots}
    for count in shots:
        if (short := int((counts <= count).sum())) == len(names):
            raise InputError(f"No writer has more than {count} genuine pictures. Add some, or lower --shots.")
        if short:
            notes.append(f"With {count} genuine, {counted(short, 'writer')} had too few pictures to take part.")
    trials, episodes = [], request.episodes or EPISODES
    for model, vectors in zip(request.models, embeddings.vectors, strict=True):
        system = System(model.name, model.head.kind, Rule.of(model), vectors, labels, names_of(model, list(names), {}))
        tasks = (writer_trials(system, taking_part[k], is_forged, k, episodes, request.seed) for k in shots)
        trials.append([each for task in tasks for each in task])
    if not trials[0]:
        raise InputError(f"{source} has one writer and no forgeries, so no claim is false. Add either.")
    if trials[0][0].against != "forgeries":
        notes.append("There are no forgeries. Strangers are far easier to refuse, so this says little of forgers.")
    return _evaluation(request, trials, images, embeddings, source, len(names), notes)


def _thinned(writers: Writers, most: int, seed: int) -> tuple[Writers, list[str]]:
    """Whole writers, at random, up to about `most` pictures; and notes on the others."""
    genuine, forged = (Counter(picture.label for picture in side) for side in (writers.genuine, writers.forged))
    names, notes = np.random.default_rng(seed).permutation(np.array(list(genuine), object)), []
    if orphans := sorted(forged.keys() - genuine.keys()):
        notes.append(f'Left out {counted(len(orphans), "writer")} with no genuine picture, such as "{orphans[0]}".')
    kept = set(names[: max(2, (np.cumsum([genuine[name] + forged[name] for name in names]) <= most).sum())])
    if len(kept) < len(names):
        notes.append(f"Of {len(names):,} writers, a random {len(kept):,} were used. --max-pictures raises the limit.")
    return Writers(*([p for p in side if p.label in kept] for side in (writers.genuine, writers.forged))), notes


def _evaluation(
    request: Request,
    by_model: list[list[Trials]],
    images: Sequence[ImageSource],
    embeddings: Embeddings,
    source: Path,
    writers: int,
    notes: list[str],
) -> Evaluation:
    trials, rates = [each for task in zip(*by_model, strict=True) for each in task], sorted({*RATES, *request.rates})
    names = request.model_names * len(by_model[0])
    results = tuple(summarise(name, each, rates, request.seed) for name, each in zip(names, trials, strict=True))
    if results[0].equal_error_rate - results[0].ci95 > 0.5:
        notes.append("False claims score higher than true ones. Are the answers the wrong way round? 1 means same.")
    different = len(set(zip(trials[0].false.sources, trials[0].false.questioned, strict=True)))
    if different * rates[0] < 1:
        notes.append(
            f"With {different:,} {trials[0].against}, a false-accept rate under 1 in {different:,} means none."
        )
    verdict = _verdict(results[:: len(by_model)], request.rates[0])
    evaluation = Evaluation(verdict, (), writers, len(embeddings.digests), tuple(notes), embeddings.errors, results)
    if request.report:
        write_report(request.report, source, evaluation, trials, images)
    return evaluation


def _verdict(results: Sequence[VerificationResult], rate: float) -> str:
    first = results[0]
    last = [result for result in results if result.against == first.against][-1]
    given = "" if first.against == PAIRS else f" from {counted(first.shots, 'genuine example')}"
    sentence = (
        f"Against {first.against}, {first.model} makes {share(first.equal_error_rate)} equal errors{given} "
        f"({likely_range(first.equal_error_rate, first.ci95)})"
    )
    if last is not first:
        sentence += f", and {share(last.equal_error_rate)} from {last.shots}"
    sentence += (
        f". A threshold that lets {100 * rate:g}% of them through accepts "
        f"{share(last.true_accepts_at[str(rate)])} of true claims{f' from {last.shots}' if given else ''}."
    )
    if first.accuracy is not None:
        sentence += f" Its accuracy over {first.folds} folds is {first.accuracy:.1%} ± {first.standard_error:.1%}."
    return sentence
