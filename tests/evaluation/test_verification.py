"""Writers with forgeries, and lists of pairs."""

import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.datasets.forgeries import read_forged
from lookalike.datasets.pairs import Pair, is_pair_list, read_pairs
from lookalike.errors import InputError, PictureError
from lookalike.evaluation import evaluate
from lookalike.evaluation.verification.rates import summarise
from lookalike.evaluation.verification.trials import Claims, Trials


@pytest.fixture
def writers(paint, tmp_path):
    """Half of the writers have forgeries that are as good as genuine, and half have hopeless ones."""
    for number in range(6):
        paint(f"writers/<w{number}>/Genuine/{{}}.png", 8, look=number)
        paint(f"writers/<w{number}>/forged/by someone/{{}}.png", 8, look=number + 100 * (number % 2))
    return tmp_path / "writers"


def trials_of(true, false, folds=None):
    rows = np.arange(len(true) + len(false))
    claims = Claims(np.array([*true, *false], float), rows, rows, rows)
    return Trials("different pairs", 1, claims.rows(rows < len(true)), claims.rows(rows >= len(true)), folds)


def test_forgeries_and_strangers_are_measured_apart(run, writers, tiny_model, tmp_path):
    model = tiny_model(head="euclidean")
    options = ["--model", model.reference, "--false-accept-rate", 0.6, "--false-accept-rate", 0.02]
    rows = run("evaluate", writers, *options, "--json", "--report", tmp_path / "report.html").rows
    assert [(row["against"], row["shots"]) for row in rows] == [
        (against, shots) for shots in (1, 4) for against in ("forgeries", "strangers")
    ]
    # With half of the forgeries just like true claims, 1 - x of those are refused when x / 2 of these are accepted.
    assert rows[0]["equal_error_rate"] == pytest.approx(1 / 3, abs=0.07) and rows[1]["equal_error_rate"] == 0
    assert (rows[0]["true_claims"], rows[0]["false_claims"], rows[1]["false_claims"]) == (420, 480, 2100)
    assert list(rows[0]["true_accepts_at"]) == ["0.001", "0.01", "0.02", "0.1", "0.6"]
    assert rows[0]["true_accepts_at"]["0.6"] == 1 and rows[0]["true_accepts_at"]["0.02"] < 0.3
    assert rows[0]["det"][-1] == [0.8, 0] and rows[0]["ci95"] > 0.1
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "DET" in page and "&lt;w" in page and "<w" not in page
    assert "ACCEPTS AT 0.02" in run("evaluate", writers, *options).stdout


def test_a_model_with_one_score_makes_half_equal_errors(writers, tiny_model):
    results = evaluate(writers, model=tiny_model(0, "euclidean"), shots=1).verifications
    assert [(result.equal_error_rate, result.true_accepts_at["0.1"]) for result in results] == [(0.5, 0)] * 2


def test_copies_strays_and_damaged_pictures_among_writers(writers, tiny):
    genuine = next((writers / "<w0>/Genuine").iterdir())
    shutil.copy(genuine, genuine.with_name("copy.png"))
    (writers / "<w1>/forged/broken.png").touch()
    with pytest.raises(PictureError, match="broken"):
        evaluate(writers, model=tiny)
    found = evaluate(writers, model=tiny, shots=1, episodes=2, skip_errors=True)
    assert found.verifications[0].true_claims == 2 * 6 * 7 and len(found.errors) == 1
    with pytest.raises(InputError, match="No writer has more than 8"):
        evaluate(writers, model=tiny, shots=8, skip_errors=True)
    shutil.copy(genuine, writers / "<w0>/stray.png")
    with pytest.raises(InputError, match=r"stray\.png is genuine or forged"):
        evaluate(writers, model=tiny)


def test_forgeries_are_read_with_or_without_their_folder(writers, paint, tmp_path):
    assert {label: len(files) for label, files in read_forged(writers).items()} == {f"<w{n}>": 8 for n in range(6)}
    files = paint("plain/ana/{}.png", 2, look=0)
    assert read_forged(tmp_path / "plain") == {"ana": sorted(files)}


@pytest.mark.parametrize(
    "text",
    [
        "first,second,same\na.png,b.png,1\na.png,c.png,0",
        "Checked in May\n\nID;Image 1;Image 2;Is same\n7;a.png;b.png;TRUE\n;;;\n8;a.png;c.png;FALSE\n",
        "forged\tquestioned\treference\nno\tb.png\ta.png\nyes\tc.png\ta.png",
        "original,copy,label\na.png,b.png,same\na.png,c.png,different",
        "a.png,b.png,1\r\na.png,c.png,0\r\n",
        "first;second;same\na.png;b.png;1E+00\na.png;c.png;0,00",
    ],
)
def test_a_list_of_pairs_as_people_write_it(text, tmp_path):
    (file := tmp_path / "pairs.csv").write_text(text)
    a, b, c = (tmp_path / f"{name}.png" for name in "abc")
    assert is_pair_list(file) and read_pairs(file) == [Pair(a, b, True), Pair(a, c, False)]


@pytest.mark.parametrize("text", ["path,label\na.png,cat", "a.png,1\nb.png,0", "image,mask,label\na.png,b.png,cat"])
def test_a_labelled_list_is_no_list_of_pairs(text, tmp_path):
    (file := tmp_path / "list.csv").write_text(text)
    assert not is_pair_list(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("first,second,same\na.png,b.png,maybe", 'row 2, says "maybe"'),
        ("first,second,same\na.png,b.png,1\na.png,,1", "row 3, lacks a picture"),
        ("first,second\na.png,b.png", "does not say whether"),
        ("first,second,same\n", "lists no pairs"),
        ("10\t300\nAna\t1\t2", "promises 6,000 pairs but lists 1"),
        ("1\nAna\t1\t2\nAna\t1\tBo\t2", 'holds a folder "Ana"'),
    ],
)
def test_a_bad_list_of_pairs_says_where(text, message, tiny, tmp_path):
    (file := tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        evaluate(file, model=tiny)


def test_lfw_is_measured_fold_by_fold(paint, tiny, tmp_path):
    lines = ["10\t1"]
    for fold in range(10):
        # The last fold's "different" pair is two pictures of one look, which no fair threshold refuses.
        for name, look in ((f"A_{fold}", fold), (f"B_{fold}", fold + 50 * (fold < 9))):
            for number, file in enumerate(paint(f"lfw/{name}/{{}}.png", 2, look=look), 1):
                file.rename(file.with_name(f"{name}_{number:04d}.png"))
        lines += [f"A_{fold}\t1\t2", f"A_{fold}\t1\tB_{fold}\t2"]
    (file := tmp_path / "pairs.txt").write_text("\n".join(lines))
    assert read_pairs(file)[3] == Pair(tmp_path / "lfw/A_1/A_1_0001.png", tmp_path / "lfw/B_1/B_1_0002.png", False, "2")
    found = evaluate(file, model=tiny)
    assert found.verifications[0].folds == 10 and 0.9 <= found.verifications[0].accuracy <= 0.95
    assert "over 10 folds" in found.verdict
    with pytest.raises(InputError, match="Leave out --shots"):
        evaluate(file, model=tiny, shots=2)


def test_a_folds_threshold_comes_from_the_other_folds():
    """Each fold is separable alone, but not where the other is."""
    result = summarise("m", trials_of([2, 12], [1, 11], np.array([0, 1, 0, 1])), [0.1], 0)
    assert (result.accuracy, result.standard_error) == (0.5, 0)


@given(*[st.lists(st.integers(0, 9), min_size=1, max_size=12)] * 2)
def test_the_det_curve_falls_and_swapping_the_answers_mirrors_the_equal_error_rate(true, false):
    result, swapped = (summarise("m", trials_of(*sides), [0.1], 0) for sides in ((true, false), (false, true)))
    assert result.equal_error_rate == pytest.approx(1 - swapped.equal_error_rate)
    assert (np.diff([rejects for _, rejects in result.det]) <= 0).all()


def test_labels_and_paths_may_be_given_in_memory(steel, tiny):
    pairs = [(file.parent.name, str(file)) for file in sorted(steel.glob("*/*"))]
    options = {"model": tiny, "shots": 1, "episodes": 2}
    expected = evaluate(steel, **options).results
    assert evaluate(pairs, **options).results == expected
    assert (
        evaluate({label.name: sorted(label.iterdir()) for label in sorted(steel.iterdir())}, **options).results
        == expected
    )
    for bad, message in (
        ([pair[::-1] for pair in pairs], "path first"),
        ([("a", 7)], "is a int"),
        ([pair[1] for pair in pairs], r"not a \(label, path\) pair"),
        ([], "empty"),
        (7, "from int"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate(bad, **options)
