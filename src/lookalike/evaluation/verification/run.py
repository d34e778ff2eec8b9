"""From writers or listed pairs to an `Evaluation`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lookalike.collection.enrolment import Progress
from lookalike.core.text import counted
from lookalike.datasets.forgeries import Writers, by_label
from lookalike.datasets.pairs import Pair
from lookalike.errors import InputError, PictureError
from lookalike.evaluation.figures import Evaluation, VerificationResult
from lookalike.evaluation.pairs import RATES
from lookalike.evaluation.verification.rates import summarise
from lookalike.evaluation.verification.trials import Embeddings, ImageFile, Trials, WriterTrials, listed_trials
from lookalike.evaluation.wording import likely_range, share
from lookalike.models import Model

EPISODES = 10
_MORE_SHOTS = 4
_WRITERS_KEPT = 0.9


@dataclass(frozen=True)
class VerificationRun:
    """The arguments are those of `evaluate`. The verdict quotes the first of `rates`."""

    models: Sequence[Model]
    rates: Sequence[float]
    seed: int
    report: Path | None
    skip_errors: bool
    progress: Progress

    def on_pairs(self, pairs: Sequence[Pair], source: Path) -> Evaluation:
        embedded = list(self._embedded([path for pair in pairs for path in (pair.first, pair.second)]))
        trials = [[listed_trials(pairs, each, model.head)] for model, each in zip(self.models, embedded, strict=True)]
        return self._finish(trials, embedded[0], source, 0, [])

    def on_writers(
        self, writers: Writers, source: Path, shots: Sequence[int], episodes: int | None, most: int
    ) -> Evaluation:
        if not writers.genuine:
            raise InputError(f"{source} has no genuine pictures. Put them in WRITER/genuine/.")
        notes: list[str] = []
        writers = self._thinned(writers, most, notes)
        embedded = list(self._embedded([picture.image for picture in (*writers.genuine, *writers.forged)]))
        benches = [WriterTrials(writers, each) for each in embedded]
        counts = benches[0].genuine_counts
        shots = shots or ([1, _MORE_SHOTS] if (counts > _MORE_SHOTS).mean() >= _WRITERS_KEPT else [1])
        trials = [
            [each for count in shots for each in bench.run(model, count, episodes or EPISODES, self.seed)]
            for model, bench in zip(self.models, benches, strict=True)
        ]
        if not trials[0]:
            raise InputError(f"{source} has one writer and no forgeries, so no claim is false. Add either.")
        for count in shots:
            if short := int((counts <= count).sum()):
                notes.append(f"With {count} genuine, {counted(short, 'writer')} had too few pictures to take part.")
        if trials[0][0].against != "forgeries":
            notes.append("There are no forgeries. Strangers are far easier to refuse, so this says little of forgers.")
        return self._finish(trials, embedded[0], source, len(counts), notes)

    def _thinned(self, writers: Writers, most: int, notes: list[str]) -> Writers:
        """Whole writers, at random, up to about `most` pictures."""
        genuine, forged = by_label(writers.genuine), by_label(writers.forged)
        if orphans := sorted(forged.keys() - genuine.keys()):
            notes.append(f'Left out {counted(len(orphans), "writer")} with no genuine picture, such as "{orphans[0]}".')
        names = [list(genuine)[index] for index in np.random.default_rng(self.seed).permutation(len(genuine))]
        totals = np.cumsum([len(genuine[name]) + len(forged.get(name, ())) for name in names])
        kept = set(names[: max(2, int((totals <= most).sum()))])
        if len(kept) < len(names):
            notes.append(
                f"Of {len(names):,} writers, a random {len(kept):,} were used. --max-pictures raises the limit."
            )
        return Writers(*([p for p in side if p.label in kept] for side in (writers.genuine, writers.forged)))

    def _embedded(self, images: list[ImageFile]) -> Iterator[Embeddings]:
        for model in self.models:
            embeddings = Embeddings.of(model, list(dict.fromkeys(images)), self.progress)
            if embeddings.errors and not self.skip_errors:
                raise PictureError("\n".join(embeddings.errors))
            yield embeddings

    def _finish(
        self, trials: list[list[Trials]], first: Embeddings, source: Path, labels: int, notes: list[str]
    ) -> Evaluation:
        names = [model.name for model in self.models]
        names = [m.reference if names.count(m.name) > 1 else m.name for m in self.models]
        rates = sorted({*RATES, *self.rates})
        measured = [
            (each, summarise(name, each, rates, self.seed))
            for task in zip(*trials, strict=True)
            for name, each in zip(names, task, strict=True)
        ]
        results = tuple(result for _, result in measured)
        chosen = measured[0][0]
        if results[0].equal_error_rate - results[0].ci95 > 0.5:
            notes.append("False claims score higher than true ones. Are the answers the wrong way round? 1 means same.")
        different = len(set(zip(chosen.false.sources, chosen.false.questioned, strict=True)))
        if different * rates[0] < 1:
            notes.append(
                f"With {different:,} {chosen.against}, a false-accept rate under 1 in {different:,} means none."
            )
        evaluation = Evaluation(
            verdict=_verdict(results[:: len(names)], self.rates[0]),
            results=(),
            labels=labels,
            pictures=len(first.images),
            notes=tuple(notes),
            errors=tuple(first.errors),
            verifications=results,
        )
        if self.report:
            from lookalike.evaluation.verification.report import write_report

            write_report(self.report, source, evaluation, [each for each, _ in measured], first.images)
        return evaluation


def _verdict(results: Sequence[VerificationResult], rate: float) -> str:
    first = results[0]
    last = [result for result in results if result.against == first.against][-1]
    given = "" if first.against == "different pairs" else f" from {counted(first.shots, 'genuine example')}"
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
