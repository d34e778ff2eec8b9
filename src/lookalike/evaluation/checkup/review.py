"""What the left-out examples' answers point to: confusable labels, suspect examples, and labels in need."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lookalike.core.examples import Examples
from lookalike.core.sampling import ranks_within
from lookalike.core.text import counted
from lookalike.evaluation.checkup.records import ConfusablePair, LabelNeed, Suspect
from lookalike.evaluation.systems import Answers
from lookalike.results import Example
from lookalike.tasks.recognition import Rule

_ALIKE = "Their examples would pass for the same thing."


class Review:
    """`records` has an entry for each row of `examples`, and each array here has one for each answer."""

    def __init__(self, rule: Rule, examples: Examples, records: list[Example], answers: Answers) -> None:
        self.rule, self.examples, self.records, self.answers = rule, examples, records, answers
        self.labels = examples.labels[answers.rows]
        self.is_tested = examples.counts[self.labels] > 1
        self.is_mistake = self.is_tested & (answers.credit < 1)
        self.usual_rival = np.median(answers.rival_logits)
        # A label's only example matches itself, so its rival is compared with the usual one.
        self.rival_leads = answers.rival_logits - np.where(self.is_tested, answers.own_logits, self.usual_rival)

    def confusable(self, top: int) -> Iterator[ConfusablePair]:
        mistakes, worst = Counter[frozenset[int]](), dict[frozenset[int], int]()
        for index in np.argsort(-self.rival_leads, kind="stable").tolist():
            if self.is_mistake[index] or not self.is_tested[index]:
                pair = frozenset((self.labels[index], self.answers.rivals[index]))
                mistakes[pair] += int(self.is_mistake[index])
                worst.setdefault(pair, index)
        for pair, count in mistakes.most_common(top):
            rows = [self.answers.rows[worst[pair]], self._closest_rival(worst[pair])]
            vectors = self.examples.vectors[rows, None]
            if count or self.rule.likeness(*vectors).item() > self._unusual_likeness:
                reason = f"{counted(count, 'example')} of one went to the other." if count else _ALIKE
                score = round(self.rule.head.compare(*vectors).item(), 6)
                yield ConfusablePair(self.records[rows[0]], self.records[rows[1]], count, score, reason)

    def suspects(self, top: int) -> Iterator[Suspect]:
        # A stray picture may resemble nothing, yet score less for its label than most do for a wrong one.
        shortfall = np.maximum(self.answers.rival_logits, self.usual_rival) - self.answers.own_logits
        suspected = np.flatnonzero(self.is_tested & (shortfall > 0))
        for index in suspected[np.argsort(-shortfall[suspected], kind="stable")[:top]]:
            example = self.records[self.answers.rows[index]]
            if self.is_mistake[index]:
                other = self.records[self._closest_rival(index)]
                yield Suspect(example, other, f'It looks more like "{other.label}" than like its own label.')
            else:
                yield Suspect(example, None, "It is unlike the other examples of its label.")

    def needs(self, top: int, sizes: Counter[str]) -> Iterator[LabelNeed]:
        """By the share of mistakes expected, which starts at a half and moves with each example tested."""
        names, counts = self.examples.names, self.examples.counts
        tested, wrong = (np.bincount(self.labels, each, len(counts)) for each in (self.is_tested, self.is_mistake))
        need = (wrong + 0.5) / (tested + 1) / np.sqrt(counts)  # one more picture helps a larger label less
        order = np.lexsort((-self.rival_leads, -need[self.labels]))
        order = order[(wrong[self.labels[order]] > 0) | ~self.is_tested[order]]
        for index in order[ranks_within(self.labels[order]) == 0][:top]:
            label, rival = self.labels[index], names[self.answers.rivals[index]]
            accuracy, reason = None, f'It has one example. The closest other label is "{rival}".'
            if tested[label]:
                accuracy = float(1 - wrong[label] / tested[label])
                reason = f'{wrong[label]:,.0f} of {tested[label]:,.0f} went to another label, such as "{rival}".'
            yield LabelNeed(names[label], sizes[names[label]], accuracy, rival, reason)

    @cached_property
    def _unusual_likeness(self) -> float:
        """Two deviations above that of different things, for the model and for this gallery."""
        sample = self.examples.sample(128)
        between = self.rule.likeness(sample.vectors, sample.vectors)[sample.labels[:, None] < sample.labels]
        return 2 + (max(float(np.median(between)), 0) if len(sample.counts) > 3 else 0)

    def _closest_rival(self, index: int) -> int:
        rows, vectors = self.examples.rows_of(self.answers.rivals[index]), self.examples.vectors
        return rows.start + self.rule.head.compare(vectors[self.answers.rows[[index]]], vectors[rows]).argmax()
