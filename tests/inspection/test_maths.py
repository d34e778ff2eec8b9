import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from lookalike.core.arrays import unit
from lookalike.errors import InputError
from lookalike.evaluation.inspection.pixels import PixelTally
from lookalike.inspection.folders import read_parts
from lookalike.models.profile import PatchProfile
from lookalike.models.tiling import TILE_PATCHES, windows
from lookalike.tasks.inspection.bank import TEXTURE_SHARE, Bank
from lookalike.tasks.inspection.parts import split
from lookalike.tasks.inspection.placement import compare_in_place
from lookalike.tasks.inspection.regions import blurred, regions
from lookalike.tasks.inspection.threshold import outliers, threshold

PROFILE = PatchProfile()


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


def grids(count, seed=0, shape=(8, 8)):
    """Random patches, of no colour."""
    halves = unit(np.random.default_rng(seed).normal(size=(count, *shape, 2, 128))).reshape(count, *shape, -1)
    return np.pad(halves, [(0, 0)] * 3 + [(0, 2)]).astype(np.float16)


def test_a_search_gives_the_distances_of_its_definition():
    small, large, query = grids(1, 0, (3, 4))[0], *grids(2, 1)
    small[..., -2:], query[..., -2:] = 0.3, 0.2
    bank = Bank.fit([small, large], [0, 1], PROFILE)
    (textures, meanings, chromas), own = split(query), split(np.vstack([small.reshape(12, -1), large.reshape(64, -1)]))
    by_colour = PROFILE.colour_weight * cdist(chromas, own[2], "sqeuclidean")
    by_texture = cdist(textures @ bank.whitening, own[0] @ bank.whitening, "sqeuclidean") + TEXTURE_SHARE * by_colour
    by_meaning = cdist(meanings, own[1], "sqeuclidean") + by_colour
    assert bank.search(query).distances == pytest.approx(np.sqrt(by_texture.min(1) * by_meaning.min(1)), rel=1e-3)


def test_a_large_bank_reads_few_views_and_still_knows_a_rare_mark():
    part, marked = grids(2)
    good = part + 0.1 * grids(60, 1)
    good[40], part[5, 5] = marked, marked[2, 2]  # the only picture with the mark is otherwise unlike the part
    bank = Bank.fit(list(good), range(60), PROFILE)
    assert bank.search(part).distances[45] < 0.01 < 0.1 < bank.search(part, excluded=40).distances[45]


def test_leaving_a_view_out_equals_fitting_without_it():
    good = list(grids(4))
    left_out = Bank.fit(good, range(4), PROFILE).without(np.arange(4) == 3, PROFILE.shrinkage)
    fresh = Bank.fit(good[:3], range(3), PROFILE)
    assert left_out.search(good[3], excluded=3).distances == pytest.approx(fresh.search(good[3]).distances, rel=1e-3)


@given(st.integers(0, 3), st.integers(-2, 2))
def test_two_swapped_patches_are_found_however_the_part_lies(turns, shift):
    good = np.arange(144).reshape(12, 12)
    part = good.copy()
    part[4, 4], part[8, 7] = good[8, 7], good[4, 4]
    part = np.roll(np.rot90(part, turns), shift, 1).ravel()
    distances, share = compare_in_place(1.0 * (part[:, None] != good.ravel()), np.ones(144), (12, 12), (12, 12))
    assert set(part[distances > 0]) == {good[4, 4], good[8, 7]} and share > 0.8


@pytest.mark.parametrize("spread", [0.09, 0.12])
@pytest.mark.parametrize(("count", "rate"), [(8, 0.05), (60, 0.05), (250, 0.01)])
def test_the_threshold_holds_the_false_alarm_rate(count, rate, spread):
    draws = np.exp(np.random.default_rng(0).normal(0, spread, (100, count + 2000)))
    alarms = [np.mean(scores[count:] > threshold(scores[:count], PROFILE.spread, rate)) for scores in draws]
    assert 0.6 * rate < np.mean(alarms) < 1.5 * rate


def test_one_defective_part_among_the_good_is_named_and_barely_moves_the_threshold():
    scores = np.exp(np.random.default_rng(0).normal(0, 0.1, 8))
    spoiled = np.r_[scores, 4]
    assert outliers(spoiled, 0.1).tolist() == [8] and not len(outliers(scores, 0.1))
    assert threshold(spoiled, 0.1, 0.05) < 1.1 * threshold(scores, 0.1, 0.05)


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
        (["OK/a.jpg", "defective/b.jpg"], ["defective", "good"]),
        (["no_defects/a.jpg", "NG/b.jpg"], ["NG", "good"]),
        (["red defect-free/a.jpg", "spring/b.jpg"], ["good", "good"]),
        (["good/a.jpg", "b.jpg"], "not clear what it shows"),
        (["a.jpg", "rejects/b.jpg"], "rejects would be learned as good"),
        (["line1/ok/a.jpg", "line1/not_ok/b.jpg"], "line1/not_ok would be"),
    ],
)
def test_a_folder_holds_good_parts_unless_it_has_a_subfolder_of_them(tmp_path, files, labels):
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    if isinstance(labels, list):
        assert sorted(picture.label for picture in read_parts(tmp_path)) == labels
    else:
        with pytest.raises(InputError, match=labels):
            read_parts(tmp_path)
