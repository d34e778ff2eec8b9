"""`lookalike train` and `lookalike reproduce`, as users run them."""

import shutil

import numpy as np
import pytest

from lookalike.datasets.omniglot import Omniglot, Task, seeded_runs
from lookalike.errors import InputError
from lookalike.train.reproduce import tables, workspace
from lookalike.train.reproduce.protocols import Accuracy, random_tasks
from lookalike.train.reproduce.recipes import RECIPES
from lookalike.train.reproduce.systems import System
from lookalike.train.settings import Settings


def test_a_trained_model_has_a_report_and_recognises(run, letters, tmp_path):
    for picture in letters[:60]:
        folder = tmp_path / "data" / f"<b>{picture.path.parent.name}"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(picture.path, folder / picture.path.name)
    options = "--method siamese --size 16 --ways 8 --epochs 4 --validation 0.3 --json".split()  # noqa: SIM905
    done = run("train", tmp_path / "data", "--out", tmp_path / "model", *options)
    assert 0 < done.rows[0]["accuracy"] <= 1
    assert "one-shot" in done.stderr
    page = (tmp_path / "model/report.html").read_text(encoding="utf-8")
    assert page.count("<svg") >= 4 and "<polyline" in page and "<circle" in page
    assert "&lt;b&gt;character" in page and "<b>" not in page

    asked = run("recognize", tmp_path / "data", letters[61].path, "--model", tmp_path / "model", "--json")
    assert len(asked.rows[0]["candidates"]) == 3


def test_the_command_checks_its_settings_as_python_does(run):
    refused = run("train", "data", "--out", "m", "--method", "triplet", "--full-context", status=2)
    assert "full_context is an option of matching, not of triplet" in refused.stderr
    assert "range is 16 to 1024" in run("train", "data", "--out", "m", "--size", 8, status=2).stderr


def test_reproduce_prints_our_figure_beside_the_reported_one(run, data):
    (row,) = run("reproduce", "mnist", "--only", "pixels", "--data", data("mnist").parent, "--json").rows
    assert (row["reported"], row["trials"]) == (0.265, 4000)
    assert 0.2 < row["accuracy"] < 0.5
    assert 0 < row["ci95"] < 0.03


def test_reproduce_trains_a_model_once(letters, alphabet, tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "SEEDED_RUNS", 2)
    monkeypatch.setitem(RECIPES["minimal-1"], "size", 16)
    with workspace.Workspace(tmp_path, tmp_path, time_scale=0.002) as opened:
        opened.omniglot = Omniglot(letters, alphabet("Latin"), seeded_runs(alphabet("Latin"), 2))
        figures = list(tables.run_experiment("minimal", opened, ["minimal-1"]))
        monkeypatch.setattr(workspace, "train", None)
        assert list(tables.run_experiment("minimal", opened, ["minimal-1"])) == figures
    row = tables.markdown(figures).splitlines()[2]
    assert row.startswith("| `minimal-1` | ")
    assert "(95.8)" in row and "minimal 1, 24 classes | 0 |" in row


def test_unknown_names_list_the_known_ones():
    with pytest.raises(InputError, match="Choose from: within-alphabet"):
        tables.check_names(["omniglot"], [])
    with pytest.raises(InputError, match="Choose from: pixels, hausdorff"):
        tables.check_names(["baselines"], ["siamese"])


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_is_valid(recipe):
    assert Settings.from_options(RECIPES[recipe]).suited_to("drawings").size


class Numbers(System):
    """A system whose pictures are numbers."""

    def __init__(self, sharpness):
        super().__init__()
        self.sharpness = sharpness

    def describe(self, pictures):
        return pictures

    def scores(self, queries, examples, labels):
        return -self.sharpness * np.abs(np.subtract.outer(queries, examples))


def test_a_system_that_gives_one_score_gets_chance_and_a_perfect_one_gets_everything():
    tasks = [Task([0.0, 1.0, 2.0, 3.0], [0.25, 1.25, 2.25, 3.25], np.arange(4))] * 3
    assert Numbers(0).recognition(tasks) == Accuracy(0.25, 0, 12)
    assert Numbers(0).verification(tasks, tasks).accuracy == 0.5
    assert Numbers(1).recognition(tasks).accuracy == 1
    assert Numbers(1).verification(tasks, tasks).accuracy == 1


def test_no_query_is_also_an_example():
    classes = [[(label, number) for number in range(6)] for label in range(30)]
    for task in random_tasks(classes, 20, ways=5, shots=5, seed=0):
        assert not set(task.queries) & set(task.examples)
        assert [label for label, _ in task.examples] == [label for label, _ in task.queries for _ in range(5)]
