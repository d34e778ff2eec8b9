"""What a quality engineer expects, on drawn boards and on real parts."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from lookalike import Gallery, Inspector, Region
from lookalike.errors import EmptyGalleryError, GalleryError, InputError, ModelError, PictureError
from lookalike.inspection import Settings, mask_of, overlay_of
from lookalike.models import catalogue

SCRATCH, STAIN, CHIP = (265, 182), (238, 197), (130, 255)  # their middles on boards 20, 21 and 22


def holds(box, point):
    return box[0] <= point[0] < box[2] and box[1] <= point[1] < box[3]


def marked(picture, centre, radius, colour="#101010"):
    picture = picture.copy()
    ImageDraw.Draw(picture).circle(centre, radius, colour)
    return picture


def metal(size, seed):
    grain = np.random.default_rng(seed).normal(150, 9, (size[1], size[0] // 8)).astype(np.uint8)
    return Image.fromarray(grain).resize(size, Image.Resampling.BICUBIC).convert("RGB")


def test_sound_parts_pass_and_each_fault_is_boxed(line, board):
    faulty = [board(20, "scratch"), board(21, "stain"), board(22, "missing chip")]
    sound, *results = line.inspect_many([board(19), *faulty])
    assert sound.passed and sound.defects == () and sound.rough and sound.area == (0, 0, 384, 384)
    for result, picture, point in zip(results, faulty, (SCRATCH, STAIN, CHIP), strict=True):
        (defect,) = result.defects
        assert not result.passed and holds(defect.box, point) and defect.label is None
        assert result.score == defect.score == result.heat.max() > result.threshold
        mask = mask_of(result)
        assert mask.getbbox() == defect.box and mask.getpixel(point) == 255 and np.mean(mask) < 255 * 0.15
        assert overlay_of(result, picture).getpixel(point) != picture.getpixel(point)
    assert pickle.loads(pickle.dumps(results[0])) == results[0] == line.inspect(faulty[0])


def test_a_change_of_light_place_or_format_passes_and_a_wrong_colour_or_place_fails(line, board):
    part, saved = board(19), io.BytesIO()
    part.save(saved, "JPEG", quality=70)
    dim, shifted = part.point(lambda value: int(0.8 * value)), np.roll(part, (-18, 18), axis=(0, 1))
    sound = [dim, shifted, saved.getvalue(), part.crop((8, 4, 376, 384))]
    assert [result.passed for result in line.inspect_many(sound)] == [True] * 4
    swapped, left, right = part.copy(), (75, 170, 195, 205), (225, 170, 345, 205)
    swapped.paste(part.crop(left), right)
    swapped.paste(part.crop(right), left)
    faulty = [np.asarray(part)[..., [0, 2, 1]], swapped, metal((384, 384), 0)]
    assert [result.passed for result in line.inspect_many(faulty)] == [False] * 3


def test_one_good_picture_is_enough_and_says_that_it_is_rough(model, data):
    root = data("inspection") / "bottle"
    inspector = Inspector(model=model)
    inspector.add_good(root / "train/good/017.jpg")
    pictures = [root / "train/good/026.jpg", root / "test/broken_small/000.jpg", metal((384, 384), 0)]
    assert [result.passed for result in inspector.inspect_many(pictures)] == [True, False, False]
    assert inspector.threshold().rough and "one good picture" in inspector.threshold().note


def test_every_variant_passes_and_a_missing_label_fails(model, data):
    root = data("inspection") / "juice"
    good = sorted(root.glob("train/good/*"))
    inspector = Inspector(model=model)
    inspector.add_good(*(good[n] for n in (0, 3, 1, 8, 2, 7)))  # two each of orange, cherry and banana
    orange, banana, unlabelled = inspector.inspect_many([good[4], good[9], root / "test/logical/003.jpg"])
    assert orange.passed and banana.passed and not unlabelled.passed
    assert banana.nearest_good.path in (str(good[2]), str(good[7]))


def test_a_taught_kind_is_named_and_a_new_kind_gets_only_a_guess(line, board):
    line.add_defect("scratch", Region(board(20, "scratch"), (235, 165, 298, 198)))
    results = line.inspect_many([board(31, "scratch"), board(21, "stain"), board(22, "missing chip")])
    names = [(result.defects[0].label, result.defects[0].perhaps) for result in results]
    assert names == [("scratch", None), (None, "scratch"), (None, "scratch")]
    line.add_defect("missing chip", board(22, "missing chip"))
    line.rename("scratch", "cut")
    both = board(30, "scratch").copy()
    both.paste(board(30, "missing chip").crop((0, 205, 200, 384)), (0, 205))
    first, second = line.inspect(both).defects
    assert (first.label, second.label or second.perhaps) == ("cut", "missing chip") and first.score >= second.score


def test_a_missed_defect_fails_once_it_is_taught_and_so_does_its_like(line, board):
    faint, its_like = marked(board(19), STAIN, 3, "#2c7852"), marked(board(18), (260, 150), 3, "#2c7852")
    assert line.inspect(faint).passed and line.inspect(its_like).passed
    line.add_defect("speck", Region(faint, (232, 191, 244, 203)))
    assert [result.passed for result in line.inspect_many([faint, its_like, board(19)])] == [False, False, True]


def test_a_false_alarm_stops_recurring_and_a_defective_good_picture_is_pointed_out(line, board):
    assert line.suspects() == [] and not line.inspect(board(31, "stain")).passed
    (added,) = line.add("Good", board(21, "stain")).added
    assert line.inspect(board(21, "stain")).passed and line.inspect(board(31, "stain")).passed
    assert not line.inspect(board(22, "missing chip")).passed
    (suspect,) = line.suspects()
    assert suspect.example == added and holds(suspect.box, STAIN)


def test_an_ignored_area_counts_for_nothing(line, board):
    settings = Settings(ignore=[(205, 165, 275, 230)])
    result = line.inspect(board(21, "stain"), settings=settings)
    assert result.passed and result == line.inspect(marked(board(21, "stain"), STAIN, 25, "red"), settings=settings)
    assert result.heat[13, 16] == 0
    assert not line.inspect(board(22, "missing chip"), settings=settings).passed
    with pytest.raises(PictureError, match="wholly in the areas to ignore"):
        line.inspect(board(19), settings=Settings(ignore=[(0, 0, 1, 1)]))


def test_defects_below_the_smallest_size_pass(line, board):
    line.configure(smallest_defect=90)
    assert line.inspect(board(21, "stain")).passed and not line.inspect(board(22, "missing chip")).passed


def test_the_good_pictures_show_whether_parts_lie_at_any_angle(model, line, board):
    turned, missing = (b.rotate(90) for b in (board(19), board(22, "missing chip")))
    assert not line.inspect(turned).passed
    inspector = Inspector(model=model)
    inspector.add_good(board(1))
    assert inspector.inspect(turned).passed and not inspector.inspect(turned, settings=Settings(any_angle=False)).passed
    inspector.add_good(board(2).rotate(180))
    sound, faulty = inspector.inspect_many([turned, missing])
    assert sound.passed and holds(faulty.defects[0].box, (CHIP[1], 384 - CHIP[0]))


@pytest.mark.parametrize(("size", "smallest"), [((560, 448), 10), ((230, 1200), None)], ids=["tiles", "tall"])
def test_a_large_picture_is_searched_in_tiles(model, size, smallest):
    inspector, point = Inspector(model=model), (size[0] - 60, size[1] - 130)
    inspector.add_good(metal(size, 1))
    result = inspector.inspect(marked(metal(size, 2), point, 5, "#555555"), settings=Settings(smallest_defect=smallest))
    (defect,) = result.defects
    assert result.heat.size > 1200 and holds(defect.box, point) and defect.box[2] - defect.box[0] < 80


def test_a_picture_answers_alike_however_it_is_saved(line, board):
    picture, saved, exif = board(21, "stain"), io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90).save(saved, "PNG", exif=exif)
    framed = Image.new("RGB", (500, 450))
    framed.paste(picture, (100, 50))
    deep = np.asarray(picture).astype(np.uint16) * 257
    plain, *twins, boxed = line.inspect_many([picture, saved.getvalue(), deep, Region(framed, (100, 50, 484, 434))])
    assert twins == [plain, plain]
    assert boxed.defects[0].box == tuple(np.add(plain.defects[0].box, (100, 50, 100, 50)))


def test_it_is_stored_edited_and_backed_up_like_a_gallery(location, model, board, line, tmp_path):
    with Inspector(location, model=model) as writer, Inspector(location, model=model) as reader:
        with pytest.raises(EmptyGalleryError, match="no good picture"):
            reader.inspect(board(19))
        writer.add_good(*(board(seed) for seed in range(1, 5)))
        assert reader.inspect(board(21, "stain")) == line.inspect(board(21, "stain"))
        writer.add_defect("<b>stain", board(21, "stain"))
        writer.configure(false_alarm_rate=0.1)
        expected = reader.inspect(board(21, "stain"))
        assert expected.defects[0].label == "<b>stain" and reader.threshold().false_alarm_rate == 0.1
        writer.backup(tmp_path / "copy.db")
        writer.remove("<b>stain")
        assert reader.labels() == {"good": 4} and reader.inspect(board(21, "stain")).defects[0].label is None
    with Inspector(tmp_path / "copy.db", model=model) as copy:
        assert copy.inspect(board(21, "stain")) == expected
    with pytest.raises(GalleryError, match="is an inspector, not a gallery"):
        Gallery(location)


def test_a_picture_removed_during_a_fit_is_left_out(line, board, monkeypatch):
    line.add_good(board(5))  # so that no cached state fits
    spread, last = line.model.map, line.examples()[-1]

    def removing_first(*arguments):
        if last in line.examples():
            line.erase_example(last.id)
        return spread(*arguments)

    monkeypatch.setattr(line.model, "map", removing_first)
    assert line.threshold().evidence == 4


def test_the_default_model_is_the_light_one(board, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_MODEL", "handwriting")
    inspector = Inspector()
    inspector.add_good(board(1))
    inspector.reembed()
    assert inspector.model.name == catalogue.LIGHT


def test_mistakes_are_explained(line, board, model, tmp_path):
    with Gallery(tmp_path / "g.db", model=model) as gallery:
        gallery.add("board", board(1))
    with pytest.raises(GalleryError, match="is a gallery, not an inspector"):
        Inspector(tmp_path / "g.db")
    with pytest.raises(ModelError, match="no patch features"):
        Inspector(model="handwriting")
    for mistake, message in (
        (lambda: line.inspect(board(1), false_alarm_rate=5), "For 5%, give 0.05"),
        (lambda: line.add_defect("Good", board(1)), "Use add_good"),
        (lambda: line.configure(ignore=(0, 0, 9, 9)), "Give a list of"),
        (lambda: line.configure(smallest=3), "no setting"),
        (lambda: line.add_vectors(["a"], np.ones((1, 1152))), "needs pictures"),
        (lambda: line.inspect(Image.new("1", (6000, 4000)), settings=Settings(smallest_defect=5)), "too large"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()
    broken, dot = line.inspect_each([b"no picture", Image.new("RGB", (1, 1))])
    assert isinstance(broken, PictureError) and not dot.passed and dot.defects[0].box == (0, 0, 1, 1)


# Adds small good pictures one at a time, and prints each one's number once it is acknowledged.
WRITER = """
import sys, numpy as np, lookalike
inspector, first = lookalike.Inspector(sys.argv[1]), int(sys.argv[2])
for seed in range(first, first + int(sys.argv[3])):
    inspector.add_good(np.random.default_rng(seed).integers(0, 255, (32, 32, 3), np.uint8))
    print(seed, flush=True)
"""


def test_one_of_two_writers_is_killed_and_every_acknowledged_picture_is_whole(location, model):
    killed, other = (
        subprocess.Popen([sys.executable, "-c", WRITER, location, first, count], stdout=subprocess.PIPE, text=True)
        for first, count in (("10", "10000"), ("0", "2"))
    )
    with killed, other:
        killed.stdout.readline()
        killed.kill()
        acknowledged = 1 + len(killed.stdout.readlines()) + len(other.stdout.readlines())
    assert other.returncode == 0
    with Inspector(location, model=model) as inspector:
        stored = inspector.labels()["good"]
        assert stored - acknowledged in (0, 1) and inspector.threshold().evidence == stored
