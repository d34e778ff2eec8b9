from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.datasets.labelled import LabelledPicture
from lookalike.datasets.splits import split_classes
from lookalike.errors import InputError
from lookalike.train.data.sampling import BalancedPairs, ClassBatches

quick = settings(derandomize=True, max_examples=60, deadline=None)


def listed(sizes, group=lambda label, number: None):
    return [
        LabelledPicture(Path(f"{label}/{number}.png"), f"class {label}", group(label, number))
        for label, size in enumerate(sizes)
        for number in range(size)
    ]


def index_of(sizes, groups=1, negatives=0):
    """The part of a dataset that the samplers read."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    members = [np.flatnonzero(labels == label) for label in range(len(sizes))]
    classes = np.arange(len(sizes))
    labels = np.hstack([labels, np.repeat(~classes, negatives)])
    hard = [np.flatnonzero(labels == ~label) for label in classes]
    return SimpleNamespace(labels=labels, members=members, negatives=hard, groups=np.array_split(classes, groups))


@quick
@given(st.lists(st.integers(1, 4), min_size=1, max_size=40), st.integers(1, 12), st.integers(0, 9))
def test_no_class_lies_on_two_sides(sizes, groups, seed):
    pictures = listed(sizes, lambda label, number: str(label % groups))
    if sum(size > 1 for size in sizes) < 6:
        with pytest.raises(InputError, match=f"there are {len(sizes)},"):
            split_classes(pictures, validation=0.1, test=0.1, seed=seed)
        return
    sides = vars(split_classes(pictures, validation=0.1, test=0.1, seed=seed)).values()
    assert sum(map(len, sides)) == len(pictures)
    assert sum(len({picture.label for picture in side}) for side in sides) == len(sizes)
    assert all(sum(count > 1 for count in Counter(p.label for p in side).values()) >= 2 for side in sides)


def test_many_groups_are_held_out_whole():
    split = split_classes(listed([2] * 100, lambda label, number: str(label % 10)), validation=0.2)
    assert len({picture.group for picture in split.validation}) == 2
    assert not {picture.group for picture in split.validation} & {picture.group for picture in split.training}


def test_groups_that_cut_across_classes_do_not_split_a_class():
    split = split_classes(listed([10] * 20, lambda label, number: f"batch {number}"), validation=0.1)
    assert set(Counter(picture.label for picture in split.validation).values()) == {10}


@quick
@given(
    st.lists(st.integers(1, 5), min_size=3, max_size=30), st.integers(1, 3), st.sampled_from([1, 8]), st.integers(0, 99)
)
def test_a_class_batch_repeats_no_picture_and_labels_each_turn_anew(sizes, groups, turns, number):
    dataset = index_of(sizes, groups)
    batches = ClassBatches(dataset, ways=48, pictures=3, turns=turns, seed=0)
    batch = batches[number]
    kinds = list(zip(dataset.labels[batch.pictures], batch.turns, strict=True))
    assert len(set(zip(batch.pictures, batch.turns, strict=True))) == len(batch.pictures)
    assert len(set(kinds)) == len(set(batch.labels)) == len(set(zip(kinds, batch.labels, strict=True)))
    assert len(set(kinds)) == min(48, len(sizes) * turns)
    assert np.array_equal(batch.pictures, batches[number].pictures)


def test_a_class_batch_draws_its_classes_from_few_groups():
    dataset = index_of([3] * 600, groups=30)
    batch = ClassBatches(dataset, ways=48, pictures=3, turns=1, seed=0)[0]
    assert list(Counter(dataset.labels[batch.pictures] // 20).values()) == [36] * 4


def test_hard_negatives_come_with_their_own_class_and_turn():
    dataset = index_of([3] * 10, negatives=4)
    batch = ClassBatches(dataset, ways=6, pictures=3, turns=4, seed=0)[0]
    for label in range(6):
        own, hard = (batch.labels == each for each in (label, ~label))
        assert dataset.labels[batch.pictures[hard]].tolist() == (~dataset.labels[batch.pictures[own]]).tolist()
        assert batch.turns[hard].tolist() == batch.turns[own].tolist()
    left, right = BalancedPairs(dataset, pairs=400, turns=4, seed=0)[0].labels.reshape(2, -1)
    assert 80 < (left == ~right).sum() == (left < 0).sum() < 120


def test_balanced_pairs_cover_classes_and_pairs_of_classes_evenly():
    dataset = index_of([2, 50, 3, 7, 1, 4])
    same, different = Counter(), Counter()
    for number in range(10):
        batch = BalancedPairs(dataset, pairs=12, turns=4, seed=0)[number]
        left, right = batch.pictures.reshape(2, -1)
        assert (left != right).all()
        assert np.equal(*batch.labels.reshape(2, -1)).tolist() == [True, False] * 6
        same.update(dataset.labels[left[::2]])
        different.update(zip(dataset.labels[left[1::2]], dataset.labels[right[1::2]], strict=True))
    assert same == dict.fromkeys([0, 1, 2, 3, 5], 12)
    assert list(different.values()) == [2] * 30
