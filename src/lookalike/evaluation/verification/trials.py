"""Scoring true and false claims."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lookalike.collection.enrolment import Progress
from lookalike.core.arrays import Indices, Scores, Vectors
from lookalike.core.examples import Examples
from lookalike.datasets.forgeries import Writers
from lookalike.datasets.pairs import Pair
from lookalike.errors import InputError, PictureError
from lookalike.evaluation.episodes import at_most, ranks_within
from lookalike.evaluation.systems import Scorer, names_of, scores_in_blocks
from lookalike.images import Region
from lookalike.models import Model
from lookalike.models.heads import Head
from lookalike.tasks.recognition import Rule

ImageFile = Path | bytes | Region

_STRANGER_CLAIMS = 200_000
_PAIRS_AT_ONCE = 32


@dataclass(frozen=True)
class Claims:
    """One row a claim."""

    scores: Scores
    sources: Indices
    """The writer that is claimed, or the row of a list. Claims of one source are not independent."""
    questioned: Indices
    references: Indices
    """Rows of `Embeddings`: the picture asked about, and one of those that it was compared with."""

    @classmethod
    def joined(cls, parts: Sequence["Claims"]) -> "Claims":
        return cls(*(np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True)))

    def rows(self, chosen: np.ndarray) -> "Claims":
        return Claims(*(column[chosen] for column in vars(self).values()))


@dataclass(frozen=True)
class Trials:
    against: str
    shots: int
    true: Claims
    false: Claims
    folds: Indices | None = None
    """The fold of each source."""


@dataclass(frozen=True)
class Embeddings:
    """The readable pictures, one row each."""

    images: list[ImageFile]
    digests: list[str]
    vectors: Vectors
    errors: list[str]

    @classmethod
    def of(cls, model: Model, images: Sequence[ImageFile], progress: Progress) -> "Embeddings":
        readable, digests, errors = list[ImageFile](), [], []
        vectors = np.empty((len(images), model.dimension), np.float32)
        for done, (image, outcome) in enumerate(zip(images, model.embed_each(images), strict=True), 1):
            if isinstance(outcome, PictureError):
                errors.append(str(outcome))
            else:
                vectors[len(readable)] = outcome.vector
                readable.append(image)
                digests.append(outcome.digest)
            progress(done, len(images))
        return cls(readable, digests, vectors[: len(readable)], errors)


class WriterTrials:
    """Enrols every writer from a few genuine pictures, and checks the others as `verify_label` does."""

    def __init__(self, writers: Writers, embeddings: Embeddings) -> None:
        row_of = {image: row for row, image in enumerate(embeddings.images)}
        self.vectors = embeddings.vectors
        self.names = sorted({picture.label for picture in writers.genuine})
        numbers = {name: number for number, name in enumerate(self.names)}
        # By digest, so that no questioned picture is a copy of an example.
        claims = {
            (embeddings.digests[row_of[p.image]], p.label, is_forged): (row_of[p.image], numbers[p.label], is_forged)
            for is_forged, pictures in enumerate((writers.genuine, writers.forged))
            for p in pictures
            if p.image in row_of and p.label in numbers
        }
        self.rows, self.writers, forged = np.array(list(claims.values()), int).reshape(-1, 3).T
        self.is_forged = forged.astype(bool)
        self.genuine_counts = np.bincount(self.writers[~self.is_forged], minlength=len(self.names))

    def run(self, model: Model, shots: int, episodes: int, seed: int) -> Iterator[Trials]:
        takes_part = self.genuine_counts[self.writers] > shots
        if not takes_part.any():
            raise InputError(f"No writer has more than {shots} genuine pictures. Add some, or lower --shots.")
        rng, fit = (
            np.random.default_rng(seed),
            partial(Scorer.fit, Rule.of(model), names=names_of(model, self.names, {})),
        )
        drawn = [part for _ in range(episodes) for part in self._episode(fit, shots, takes_part, episodes, rng)]
        true, forged, strangers = (Claims.joined(parts) for parts in zip(*drawn, strict=True))
        for against, false in (("forgeries", forged), ("strangers", strangers)):
            if len(false.scores):
                yield Trials(against, shots, true, false)

    def _episode(
        self,
        fit: Callable[[Examples], Scorer],
        shots: int,
        takes_part: np.ndarray,
        episodes: int,
        rng: np.random.Generator,
    ) -> Iterator[tuple[Claims, Claims, Claims]]:
        genuine = rng.permutation(np.flatnonzero(takes_part & ~self.is_forged))
        chosen = genuine[ranks_within(self.writers[genuine]) < shots]
        examples = Examples.group(self.vectors[self.rows[chosen]], self.writers[chosen])
        shown = self.rows[chosen][examples.origins[examples.starts]]
        asked = np.setdiff1d(np.flatnonzero(takes_part), chosen)
        for block, scores in scores_in_blocks(fit(examples), self.vectors[self.rows], asked):
            is_own, is_forged = self.writers[block, None] == examples.names, self.is_forged[block, None]
            most = max(1, _STRANGER_CLAIMS * len(block) // (len(asked) * episodes))
            strangers = at_most(most, np.argwhere(~is_own & ~is_forged), rng)
            true, forged, stranger = (
                Claims(scores[row, column], examples.names[column], self.rows[block[row]], shown[column])
                for row, column in (np.nonzero(is_own & ~is_forged), np.nonzero(is_own & is_forged), strangers.T)
            )
            yield true, forged, stranger


def listed_trials(pairs: Sequence[Pair], embeddings: Embeddings, head: Head) -> Trials:
    """Score each pair as `verify` does, by the mean of its two orders."""
    row_of = {image: row for row, image in enumerate(embeddings.images)}
    pairs = [pair for pair in pairs if pair.first in row_of and pair.second in row_of]
    is_same = np.array([pair.same for pair in pairs], bool)
    if is_same.all() or not is_same.any():
        counts = f"{is_same.sum():,} same and {(~is_same).sum():,} different"
        raise InputError(
            "\n".join([f"Of the readable pairs, {counts}: both kinds are needed.", *embeddings.errors[:3]])
        )
    first, second = np.array([(row_of[pair.first], row_of[pair.second]) for pair in pairs]).T
    scores = np.empty(len(pairs))
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        left, right = embeddings.vectors[first[block]], embeddings.vectors[second[block]]
        scores[block] = (head.compare(left, right) + head.compare(right, left)).diagonal() / 2
    claims = Claims(scores, np.arange(len(pairs)), second, first)
    folds = np.unique([pair.fold or "" for pair in pairs], return_inverse=True)[1]
    return Trials("different pairs", 1, claims.rows(is_same), claims.rows(~is_same), folds if folds.any() else None)
