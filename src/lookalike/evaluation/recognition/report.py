"""The evaluation as one HTML page. Its detail is that of the first model on the first task."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.arrays import Indices, Scores, joined
from lookalike.core.sampling import ranks_within
from lookalike.errors import InputError
from lookalike.evaluation.metrics import Estimate
from lookalike.evaluation.recognition import charts, wording
from lookalike.evaluation.recognition.dataset import Dataset
from lookalike.evaluation.recognition.tasks import Measured, Protocol, Task
from lookalike.evaluation.records import Evaluation
from lookalike.evaluation.systems import Answers, System
from lookalike.evaluation.wording import share
from lookalike.reports import thumbnail_uri, write_page
from lookalike.reports.charts import COLOURS, Chart, tsne_map

SHOTS_PLOTTED = (1, 2, 3, 5, 10)
_LABELS_IN_MATRIX = 12
_CONFUSIONS = 8
_MISTAKES = 12
_POINTS_MAPPED = 400


@dataclass(frozen=True)
class Report:
    evaluation: Evaluation
    dataset: Dataset
    protocol: Protocol
    systems: Sequence[System]
    tasks: Sequence[Task]
    measured: Sequence[Sequence[Measured]]
    """By task, then by system."""

    def write(self, file: str | os.PathLike[str], source: Path) -> None:
        first, names = self.measured[0], self.dataset.names
        open_sets = [each.open_set for each in first if each.open_set]
        mapped = np.sort(self._hardest(len(COLOURS)))
        systems = [f"{system.model} ({system.head})" for system in self.systems]
        write_page(
            file,
            "evaluation.html",
            source=source.absolute().name,
            evaluation=self.evaluation,
            first=first[0].result,
            seed=self.protocol.request.seed,
            share=share,
            examples_given=wording.examples_given,
            systems=list(zip(charts.system_colours(len(systems)), systems, strict=True)),
            accuracy_chart=charts.accuracy_chart(self._accuracy_by_shots(), systems, first[0].result.chance),
            open_set_charts=charts.open_set_charts(open_sets) if open_sets else None,
            pairs_charts=charts.pairs_charts([each.pairs for each in first]),
            map_chart=self._map(mapped),
            mapped=[(shade, names[label]) for shade, label in zip(COLOURS, mapped, strict=False)],
            matrix=self._matrix(),
            confusions=[(names[a], names[b], part) for (a, b), part in zip(*self._mix_ups, strict=True)][:_CONFUSIONS],
            mistakes=list(self._worst_mistakes()),
        )

    @cached_property
    def _answers(self) -> Answers:
        return joined(self.measured[0][0].answers)

    @cached_property
    def _truth(self) -> Indices:
        return self.dataset.pool.labels[self._answers.rows]

    @cached_property
    def _times_asked(self) -> Indices:
        return np.bincount(self._truth, minlength=len(self.dataset.names))

    @cached_property
    def _mix_ups(self) -> tuple[Indices, Scores]:
        """Pairs of a right label and the one named, with the share of the right one's queries, largest first."""
        is_wrong = self._answers.credit < 1
        pairs = np.stack([self._truth, self._answers.rivals], axis=1)[is_wrong]
        pairs, numbers = np.unique(pairs, axis=0, return_inverse=True)
        shares = np.bincount(numbers.ravel(), 1 - self._answers.credit[is_wrong]) / self._times_asked[pairs[:, 0]]
        order = np.argsort(-shares, kind="stable")
        return pairs[order], shares[order]

    def _hardest(self, count: int) -> Indices:
        """The labels of the largest mix-ups, then any others."""
        labels = np.hstack([self._mix_ups[0].ravel(), np.flatnonzero(self._times_asked)])
        return labels[ranks_within(labels) == 0][:count]

    def _accuracy_by_shots(self) -> dict[float, Sequence[Estimate]]:
        points: dict[float, Sequence[Estimate]] = {}
        for task, row in zip(self.tasks, self.measured, strict=True):
            shots = len(task.episodes[0].examples) / row[0].result.ways if task.shots == "all" else task.shots
            points[shots] = [Estimate(m.result.accuracy, m.result.ci95, m.result.ci95_episodes) for m in row]
        for shots in SHOTS_PLOTTED:
            if shots not in points and self.protocol.allows(shots):
                try:
                    task = self.protocol.task(shots)
                except InputError:  # this many examples use up every group
                    break
                credits = ([each.credit for each in task.answers(system)] for system in self.systems)
                points[shots] = [self.protocol.estimate(task, each) for each in credits]
        return points

    def _matrix(self) -> list[tuple[str, list[float] | None]]:
        """Each label's name, and the shares of its queries that went to each label shown."""
        labels = np.sort(self._hardest(_LABELS_IN_MATRIX))
        answers, rows = self._answers, list[tuple[str, list[float] | None]]()
        for label in labels:
            credit, rivals = answers.credit[self._truth == label], answers.rivals[self._truth == label]
            went = (credit if other == label else (1 - credit) * (rivals == other) for other in labels)
            rows.append((self.dataset.names[label], [float(each.mean()) for each in went] if len(credit) else None))
        return rows

    def _map(self, labels: Indices) -> Chart:
        every = self.dataset.pool.labels
        rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(every, labels)))
        rows = rows[ranks_within(every[rows]) < _POINTS_MAPPED // len(labels)]
        return tsne_map("t-SNE", self.systems[0].vectors[rows], every[rows], 580, 380)

    def _worst_mistakes(self) -> Iterator[dict[str, Any]]:
        """The pictures that go wrong by the most on average, each shown in its worst episode."""
        answers, episodes = self._answers, self.tasks[0].episodes
        episode_of = np.repeat(np.arange(len(episodes)), [len(episode.queries) for episode in episodes])
        lead, asked = answers.rival_logits - answers.own_logits, np.bincount(answers.rows)
        mean_lead = np.bincount(answers.rows, lead) / (asked + 1)  # one unlucky episode should not top the list
        wrong = np.flatnonzero(answers.credit < 1)
        wrong = wrong[np.lexsort((-lead[wrong], -mean_lead[answers.rows[wrong]]))]
        wrong = wrong[ranks_within(answers.rows[wrong]) == 0]
        # The worst two of each label come first, so that one bad label does not fill the page.
        for index in wrong[np.argsort(ranks_within(self._truth[wrong]) // 2, kind="stable")][:_MISTAKES]:
            row, examples = answers.rows[index], episodes[episode_of[index]].examples
            yield {
                "query": self._shown(row),
                "taken_for": self._shown(self._closest(row, examples, answers.rivals[index])),
                "own": self._shown(self._closest(row, examples, self._truth[index])),
                "wrong": int((answers.credit[answers.rows == row] < 1).sum()),
                "asked": int(asked[row]),
            }

    def _closest(self, row: int, examples: Indices, label: int) -> int:
        system = self.systems[0]
        rows = examples[system.labels[examples] == label]
        return rows[system.rule.head.compare(system.vectors[[row]], system.vectors[rows]).argmax()]

    def _shown(self, row: int) -> dict[str, str | None]:
        picture = self.dataset.pictures[row]
        return {"uri": thumbnail_uri(picture.image), "label": picture.label, "file": picture.path.name}
