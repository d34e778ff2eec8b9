"""The pictures of an evaluation: listed, bounded in number, readable, and each there only once."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike.collection.enrolment import Progress
from lookalike.core.arrays import Indices
from lookalike.core.settings import usable_cores
from lookalike.core.text import counted
from lookalike.datasets.labelled import LabelledPicture
from lookalike.errors import InputError, PictureError
from lookalike.evaluation.episodes import EpisodePool, ranks_within
from lookalike.evaluation.grouping import GroupRule, Source
from lookalike.images import ImageSource, digest_of, load_picture
from lookalike.models.preprocessing import Preprocessing

RAW_PIXELS = Preprocessing(24, resample="box")
_CONFLICTS_NAMED = 5


@dataclass(frozen=True)
class Dataset:
    """`pictures`, `pixels` and `pool` have one row a picture."""

    pictures: list[LabelledPicture]
    pixels: NDArray[np.uint8]
    pool: EpisodePool
    names: list[str]
    """By label number."""
    notes: list[str]
    errors: list[str]

    @classmethod
    def read(
        cls,
        data: Source,
        queries: Source | None,
        rule: GroupRule,
        *,
        most: int,
        fewest_per_label: int,
        seed: int,
        progress: Progress,
    ) -> "Dataset":
        examples = rule.read(data)
        listed = examples + (rule.read(queries) if queries else [])
        grouping, notes = rule.grouping_of(listed), []
        whole = EpisodePool.of([p.label for p in listed], is_query=[row >= len(examples) for row in range(len(listed))])
        rows = thinned(whole, most, fewest_per_label, np.random.default_rng(seed))
        if len(rows) < len(listed):
            notes.append(
                f"Of {len(listed):,} pictures with {counted(whole.labels.max() + 1, 'label')}, a random {len(rows):,} "
                f"with {len(np.unique(whole.labels[rows])):,} were used. --max-pictures raises the limit."
            )
        pixels, twins, errors = {}, dict[str, list[int]](), []
        for done, (row, outcome) in enumerate(zip(rows, _looked_at([listed[r].image for r in rows]), strict=True), 1):
            if isinstance(outcome, str):
                errors.append(outcome)
            else:
                digest, pixels[row] = outcome
                twins.setdefault(digest, []).append(row)
            progress(done, len(rows))
        kept = _one_of_each(list(twins.values()), listed, notes)
        is_query = [row >= len(examples) for row in kept]
        for source, is_filled in ((data, not all(is_query)), (queries, any(is_query))):
            if source and not is_filled:
                raise InputError("\n".join([f"{source.path} has no usable picture of its own.", *notes, *errors[:3]]))
        pictures = [listed[row] for row in kept]
        pool = EpisodePool.of(
            [picture.label for picture in pictures],
            is_query=is_query if queries else None,
            # Where groups are kept apart, a picture without one is a group by itself.
            groups=[str((p.group, row * (grouping == "apart" and p.group is None))) for row, p in enumerate(pictures)],
            grouping=grouping,
        )
        names = sorted({picture.label for picture in pictures})
        return cls(pictures, np.stack([pixels[row] for row in kept]), pool, names, notes, errors)


def thinned(pool: EpisodePool, most: int, fewest_per_label: int, rng: np.random.Generator) -> Indices:
    """At most `most` rows. The largest labels lose pictures first; labels go only once all are down to the fewest."""
    rows = rng.permutation(len(pool.labels))
    ranks = ranks_within(2 * pool.labels[rows] + pool.may_ask[rows])
    turns = rng.permutation(pool.labels.max() + 1)[pool.labels[rows]]
    return np.sort(rows[np.lexsort((turns, np.maximum(ranks, fewest_per_label - 1)))[:most]])


def _looked_at(images: list[ImageSource]) -> Iterator[tuple[str, NDArray[np.uint8]] | str]:
    """Each picture's digest and raw pixels, or why it cannot be read."""

    def look(image: ImageSource) -> tuple[str, NDArray[np.uint8]] | str:
        try:
            picture = load_picture(image, at_least=RAW_PIXELS.decode_side)
        except PictureError as error:
            return str(error)
        # Of the pixels, so that a copy with other metadata or in another lossless format is still a copy.
        return digest_of(picture), RAW_PIXELS.apply(picture).ravel()

    with ThreadPoolExecutor(usable_cores()) as threads:
        yield from threads.map(look, images)


def _one_of_each(twins: list[list[int]], listed: list[LabelledPicture], notes: list[str]) -> list[int]:
    """Keep the first of identical pictures, which is an example if any is. Keep none if their labels disagree."""
    kept, copies, conflicts = [], 0, []
    for first, *others in twins:
        if rivals := [row for row in others if listed[row].label != listed[first].label]:
            conflicts.append(f"{listed[first].path} and {listed[rivals[0]].path}")
        else:
            kept.append(first)
            copies += len(others)
    if copies:
        notes.append(f"Left out {counted(copies, 'exact duplicate')}, so that no query is also an example.")
    if conflicts:
        named = "; ".join(conflicts[:_CONFLICTS_NAMED])
        notes.append(f"Left out {counted(len(conflicts), 'picture')} found under two labels, such as {named}.")
    return kept
