"""`check_up`: what a gallery's own examples say about it, and what would improve it."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from lookalike.core.arrays import Indices, Scores, Vectors
from lookalike.core.examples import Examples
from lookalike.core.text import counted
from lookalike.errors import EmptyGalleryError, InputError
from lookalike.evaluation.dataset import thinned
from lookalike.evaluation.episodes import EpisodePool
from lookalike.evaluation.findings import CheckUp, ConfusablePair, LabelNeed, Suspect
from lookalike.evaluation.forecast import forecast
from lookalike.evaluation.leave_out import answers_left_out
from lookalike.evaluation.metrics import Estimate
from lookalike.evaluation.naming import Answers
from lookalike.evaluation.wording import likely_range, share
from lookalike.gallery import Gallery
from lookalike.models import Model
from lookalike.reports import check_writable, thumbnail_uri, write_page
from lookalike.results import Example
from lookalike.tasks.recognition import Rule

MOST_EXAMPLES = 100_000
_ALIKE = "Their examples would pass for the same thing."
_ONE_SITTING = (
    "Found is stricter than accuracy: a picture must be accepted too, and each example's closest sibling is left out "
    "with it. Examples taken in one sitting still flatter both. For true ones, give `lookalike calibrate --known` "
    "pictures from another day."
)


def check_up(gallery: Gallery, *, top: int = 10, report: str | os.PathLike[str] | None = None) -> CheckUp:
    """Foretell how a gallery will do, by leaving its examples and labels out in turn. It never changes the gallery.

    Args:
        gallery: One with examples.
        top: How many confusable labels, suspect examples and labels in need to name.
        report: An HTML page to write.
    """
    if not isinstance(gallery, Gallery):
        raise InputError("check_up takes a Gallery. Open one with Gallery(location, create=False).")
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}; it must be a whole number, at least 1.")
    if report is not None:
        check_writable(report)
    if not (records := gallery.examples()):
        raise EmptyGalleryError("The gallery is empty. Add examples first: lookalike add GALLERY FOLDER")
    pool = EpisodePool.of([record.label for record in records])
    if pool.labels.max() == 0:
        verdict = "With one label there is nothing to confuse. Add another label, and check again."
        result = CheckUp(verdict, None, None, 1, len(records), 0, (), (), (), ())
    else:
        kept = thinned(pool, MOST_EXAMPLES, 2, np.random.default_rng(0))
        # Read in the order of the labels, since grouping them afterwards would hold the vectors twice.
        kept = kept[np.argsort(pool.labels[kept], kind="stable")]
        chosen, (names, counts) = [records[row] for row in kept], np.unique(pool.labels[kept], return_counts=True)
        examples = Examples(gallery.vectors(chosen), counts, names, kept)
        texts = gallery.view().name_vectors([chosen[row].label for row in examples.starts])
        result = _Review(gallery.model, examples, texts, chosen, np.bincount(pool.labels)).findings(top)
    result = _with_forecast(result, gallery)
    if report is not None:
        write_page(report, "check_up.html", found=result, uri=lambda shown: thumbnail_uri(gallery.picture(shown.id)))
    return result


def _with_forecast(result: CheckUp, gallery: Gallery) -> CheckUp:
    """Naming the right label is half of the job. This adds the other half: whether it is then accepted."""
    rate = gallery.threshold().false_accept_rate
    found, false_accepts, from_examples = forecast(gallery.view(), rate)
    expected = [f"about {share(found)} of known pictures to be found"] if found is not None else []
    expected += [f"about {share(false_accepts)} of unknown ones to be let in"] if false_accepts is not None else []
    verdict = f" With {rate * 100:g}% false accepts asked for, expect {', and '.join(expected)}." if expected else ""
    notes = (_ONE_SITTING,) if from_examples and found is not None else ()
    return replace(
        result, verdict=result.verdict + verdict, found=found, false_accepts=false_accepts, notes=notes + result.notes
    )


@dataclass(frozen=True)
class _Review:
    model: Model
    examples: Examples
    names: Vectors | None
    records: list[Example]
    """By row of `examples`."""
    sizes: Indices
    """Of the whole gallery's labels, by the numbers in `examples.names`."""

    @cached_property
    def answers(self) -> Answers:
        return answers_left_out(Rule.of(self.model), self.examples, self.names)

    @cached_property
    def labels(self) -> Indices:
        """Like the next two, by answer."""
        return self.examples.labels[self.answers.rows]

    @cached_property
    def is_tested(self) -> np.ndarray:
        return self.examples.counts[self.labels] > 1

    @cached_property
    def wrongness(self) -> Scores:
        """How far the rival leads. For a label's only example, how much closer its rival is than is usual."""
        answers = self.answers
        return answers.rival_levels - np.where(self.is_tested, answers.own, np.median(answers.rival_levels))

    def findings(self, top: int) -> CheckUp:
        credit, total = self.answers.credit[self.is_tested], int(self.sizes.sum())
        accuracy = Estimate.over([credit], [np.arange(len(credit))]) if len(credit) else None
        lone, notes = int((self.sizes == 1).sum()), []
        if accuracy:
            verdict = (
                f"Left out in turn, {share(accuracy.mean)} of {counted(len(credit), 'example')} were still given the "
                f"right one of {len(self.sizes):,} labels ({likely_range(accuracy.mean, accuracy.ci95)})."
            )
            if lone:
                notes.append(f"Accuracy leaves out {counted(lone, 'label')} with only one example.")
        else:
            verdict = "Every label has one example, so accuracy cannot be measured. Add a second picture of each."
        if len(self.labels) < total:
            notes.append(f"The gallery is large, so {len(self.labels):,} of its {total:,} examples were checked.")
        confusable, mistakes = tuple(self._confusable(top)), int((credit < 1).sum())
        if (listed := sum(pair.mistakes for pair in confusable)) < mistakes:
            notes.append(f"The pairs of labels that are listed make {listed:,} of the {mistakes:,} mistakes.")
        return CheckUp(
            verdict=verdict,
            accuracy=accuracy.mean if accuracy else None,
            ci95=accuracy.ci95 if accuracy else None,
            labels=len(self.sizes),
            examples=total,
            tested=len(credit),
            confusable=confusable,
            suspects=tuple(self._suspects(top)),
            needs=tuple(self._needs(top)),
            notes=tuple(notes),
        )

    def _confusable(self, top: int) -> Iterator[ConfusablePair]:
        answers, mistakes, worst = self.answers, Counter[frozenset[int]](), dict[frozenset[int], int]()
        for index in np.argsort(-self.wrongness, kind="stable"):
            is_mistake = bool(self.is_tested[index] and answers.credit[index] < 1)
            if is_mistake or not self.is_tested[index]:
                pair = frozenset((self.labels[index], answers.rivals[index]))
                mistakes[pair] += is_mistake
                worst.setdefault(pair, int(index))
        for pair, count in mistakes.most_common(top):
            row, (other, score) = answers.rows[worst[pair]], self._closest_rival(worst[pair])
            if count or self._stands_out(score):
                reason = f"{counted(count, 'example')} of one went to the other." if count else _ALIKE
                yield ConfusablePair(self.records[row], other, count, round(score, 6), reason)

    def _stands_out(self, score: float) -> bool:
        """Whether two labels' examples are far more alike than the model, and this gallery, find different things."""
        head, scale, sample = self.model.head, self.model.manifest.calibration, self.examples.sample(128)
        levels = head.unbounded(head.compare(sample.vectors, sample.vectors)[sample.labels[:, None] < sample.labels])
        usual = float(np.median(levels)) if len(sample.counts) > 3 else scale.pair_mean
        return bool(head.unbounded(np.array(score)) > max(usual, scale.pair_mean) + 2 * scale.pair_spread)

    def _suspects(self, top: int) -> Iterator[Suspect]:
        answers = self.answers
        # A stray picture may resemble nothing, yet score less for its label than most do for a wrong one.
        shortfall = np.maximum(answers.rival_levels, np.median(answers.rival_levels)) - answers.own
        suspected = np.flatnonzero(self.is_tested & (shortfall > 0))
        for index in suspected[np.argsort(-shortfall[suspected], kind="stable")[:top]]:
            example = self.records[answers.rows[index]]
            if answers.credit[index] < 1:
                other = self._closest_rival(index)[0]
                yield Suspect(example, other, f'It looks more like "{other.label}" than like its own label.')
            else:
                yield Suspect(example, None, "It is unlike the other examples of its label.")

    def _needs(self, top: int) -> Iterator[LabelNeed]:
        """By the share of mistakes expected, which starts at a half and moves with each example tested."""
        count = len(self.examples.counts)
        tested = np.bincount(self.labels, self.is_tested, count)
        wrong = np.bincount(self.labels, self.is_tested & (self.answers.credit < 1), count)
        # One more picture is a smaller share of a larger label, and helps it less.
        need = (wrong + 0.5) / (tested + 1) / np.sqrt(self.examples.counts)
        order = np.lexsort((-self.wrongness, -need[self.labels]))
        order = order[(wrong[self.labels[order]] > 0) | ~self.is_tested[order]]
        for index in order[np.sort(np.unique(self.labels[order], return_index=True)[1])][:top]:
            label = self.labels[index]
            rival = self.records[self.examples.starts[self.answers.rivals[index]]].label
            accuracy, reason = None, f'It has one example. The closest other label is "{rival}".'
            if tested[label]:
                accuracy = float(1 - wrong[label] / tested[label])
                reason = f'{wrong[label]:,.0f} of {tested[label]:,.0f} went to another label, such as "{rival}".'
            name, size = self.records[self.answers.rows[index]].label, int(self.sizes[self.examples.names[label]])
            yield LabelNeed(name, size, accuracy, rival, reason)

    def _closest_rival(self, index: int) -> tuple[Example, float]:
        rows = self.examples.rows_of(self.answers.rivals[index])
        scores = self.model.head.compare(self.examples.vectors[self.answers.rows[[index]]], self.examples.vectors[rows])
        return self.records[rows.start + scores.argmax()], float(scores.max())
