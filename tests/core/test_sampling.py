from hypothesis import given
from hypothesis import strategies as st

from lookalike.core.sampling import evenly_by_label


@given(st.lists(st.integers(1, 30), min_size=1, max_size=8), st.integers(1, 100))
def test_large_labels_give_way_first(counts, most):
    pictures = [(str(label), (str(label), index)) for label, count in enumerate(counts) for index in range(count)]
    names, chosen = map(list, zip(*evenly_by_label(pictures[::-1], most), strict=True))
    assert len(set(chosen)) == min(most, len(pictures))
    assert names == sorted(names) == [label for label, _ in chosen]
    kept = [names.count(str(label)) for label in range(len(counts))]
    assert all(left == count or left >= max(kept) - 1 for left, count in zip(kept, counts, strict=True))


def test_whole_labels_go_rather_than_fall_below_the_fewest():
    chosen = evenly_by_label([(f"{number // 5:02}", number) for number in range(50)], 8, fewest=2)
    assert [number for _, number in chosen] == [0, 2, 10, 12, 25, 27, 35, 37]
