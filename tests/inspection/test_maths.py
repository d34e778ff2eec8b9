import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from lookalike.errors import InputError
from lookalike.evaluation.inspection.pixels import PixelTally
from lookalike.inspection.calibration import SETTLED_LEVEL, USUAL_SPREAD, Calibration
from lookalike.inspection.folders import read_parts
from lookalike.tasks.patches.bank import PatchBank
from lookalike.tasks.patches.grids import TILE_PATCHES, windows
from lookalike.tasks.patches.heat import blurred, regions


@given(st.integers(1, 300), st.integers(1, 1500))
def test_windows_cover_a_grid_once(rows, columns):
    covered = np.zeros((rows, columns), int)
    for window in windows((rows, columns)):
        covered[window] += 1
        assert 0 < covered[window].size <= TILE_PATCHES
    assert (covered == 1).all()


@given(st.integers(0, 999), st.integers(1, 20), st.integers(1, 20), st.tuples(st.integers(1, 300), st.integers(1, 300)))
def test_regions_exist_exactly_above_the_threshold_and_lie_in_the_picture(seed, rows, columns, size):
    heat = np.random.default_rng(seed).uniform(0.5, 1.02, (rows, columns)).astype(np.float32)
    found = regions(heat, 1)
    assert [region.peak for region in found[:1]] == [heat.max()] * int(heat.max() > 1)
    for region in found:
        (left, top, right, bottom), inside = region.outline(size)
        assert 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1] and inside.any()


def test_a_faint_defect_is_found_beside_a_strong_one_whose_glow_is_not():
    spots = np.zeros((30, 30), np.float32)
    spots[8, 8], spots[22, 20] = 60, 14
    assert len(regions(0.8 + blurred(spots, 2), 1.1)) == 2


def test_a_large_bank_reads_few_tiles_and_still_knows_a_rare_mark():
    rng = np.random.default_rng(0)
    grids, mark = rng.normal(size=(61, 8, 8, 32)), 3 * rng.normal(size=32)
    grids[40] += 1  # the only picture with the mark is otherwise unlike the query
    grids[40, 2, 2] = grids[60, 5, 5] = mark
    bank = PatchBank(list(grids[:60].astype(np.float16)), range(60), 8)
    query = bank.whiten(grids[60].astype(np.float16))
    matches = bank.search(query)
    assert len(matches) == 12 and min(match.least[45] for match in matches) < 1
    assert min(match.least[45] for match in bank.search(query, excluded=[40])) > 10


def test_leaving_a_fold_out_equals_fitting_without_it():
    grids = list((np.random.default_rng(0).normal(size=(4, 8, 8, 32)) * np.linspace(0.1, 2, 32)).astype(np.float16))
    whole, rest = PatchBank(grids, range(4), 4).without(3), PatchBank(grids[:3], range(3), 1)
    held, fresh = whole.search(whole.whiten(grids[3]), [3]), rest.search(rest.whiten(grids[3]))
    assert np.allclose(held[0].squares, fresh[0].squares, rtol=0.03)


@pytest.mark.parametrize("level", [SETTLED_LEVEL, 3, 4])
@pytest.mark.parametrize(("count", "rate"), [(8, 0.05), (60, 0.05), (250, 0.01)])
def test_the_threshold_holds_the_false_alarm_rate(count, rate, level):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(100):
        peaks = 2 * level * np.exp(rng.normal(0, USUAL_SPREAD, (count + 2000, 1)))
        calibration = Calibration.fit(peaks[:count], np.full((count, 1), 4.0))
        limit = calibration.limit(rate)
        alarms.append(np.mean(peaks[count:] / calibration.divisor(0, 4.0) > limit.score))
    assert 0.6 * rate < np.mean(alarms) < 1.3 * rate and limit.rough == (count == 8)


def test_good_pictures_that_are_unlike_each_other_make_the_threshold_rough():
    limit = Calibration.fit(np.full((60, 1), 9.0), np.full((60, 1), 7.5)).limit(0.05)
    assert limit.rough and "unlike each other" in limit.note


def test_pixel_figures_match_their_definitions():
    heat, mask = np.random.default_rng(0).uniform(0.5, 1, (40, 40)).astype(np.float32), np.zeros((40, 40), bool)
    mask[:10, :10] = mask[30, 30] = True
    heat[:10, :10], heat[30, 30] = 2, 0.1  # the large defect is found, and the small one never
    tally = PixelTally()
    tally.add(heat, mask)
    assert tally.auroc() == pytest.approx(roc_auc_score(mask.ravel(), heat.ravel()))
    assert tally.pro() == pytest.approx(0.5) and PixelTally().pro() is None


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (["a.jpg", "red/b.jpg"], ["good", "good"]),
        (["Good/red/a.jpg", "crack/b.jpg"], ["crack", "good"]),
        (["train/good/a.jpg", "test/crack/b.jpg"], ["good"]),
        (["good/a.jpg", "b.jpg"], None),
    ],
)
def test_a_folder_holds_good_parts_unless_it_has_a_subfolder_of_them(tmp_path, files, labels):
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    if labels:
        assert sorted(picture.label for picture in read_parts(tmp_path)) == labels
    else:
        with pytest.raises(InputError, match="not clear what it shows"):
            read_parts(tmp_path)
