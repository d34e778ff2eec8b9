import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics as reference
from sklearn.neighbors import KNeighborsClassifier

from lookalike import Gallery
from lookalike.errors import InputError, PictureError
from lookalike.evaluation import check_up, evaluate
from lookalike.evaluation.episodes import EpisodePool


def test_the_figures_are_those_that_a_gallery_gives(steel, model, tmp_path):
    """Four labels are enrolled, and two are unknown."""
    files = {folder.name: sorted(folder.iterdir()) for folder in sorted(steel.iterdir())}
    examples = [(label, file) for label in list(files)[:4] for file in files[label][:2]]
    queries = [(label, file) for label in files for file in files[label][2:]]
    for name, rows in (("examples", examples), ("queries", queries)):
        (tmp_path / f"{name}.csv").write_text("label,path\n" + "".join(f"{label},{file}\n" for label, file in rows))
    ours, floor = evaluate(
        tmp_path / "examples.csv", queries=tmp_path / "queries.csv", model=model, false_accept_rate=0.2
    ).results

    gallery = Gallery(model=model)
    gallery.add_labelled(examples)
    answers = gallery.recognize_many([file for _, file in queries], false_accept_rate=0.2)
    truth = np.array([label for label, _ in queries])
    is_known, named = np.isin(truth, list(gallery.labels())), np.array([a.label or "" for a in answers])
    assert (ours.ways, ours.shots, ours.episodes, ours.queries) == (4, "all", 1, 24)
    assert ours.accuracy == pytest.approx(np.mean(([a.candidates[0].label for a in answers] == truth)[is_known]))
    assert ours.open_set.found == pytest.approx(np.mean((named == truth)[is_known]))
    assert ours.open_set.false_accepts == pytest.approx(np.mean(named[~is_known] != ""))
    assert ours.open_set.auroc == pytest.approx(reference.roc_auc_score(is_known, [a.confidence for a in answers]))

    known = queries[:24]
    searches = [gallery.search(file, top=8) for _, file in known]
    is_same = np.array(
        [[match.label == label for match in found] for (label, _), found in zip(known, searches, strict=True)]
    )
    scores = np.array([[match.score for match in found] for found in searches])
    assert ours.retrieval.recall_at["1"] == pytest.approx(is_same[:, 0].mean())
    assert ours.retrieval.mean_average_precision == pytest.approx(
        reference.average_precision_score(is_same, scores, average="samples")
    )
    assert ours.verification.auc == pytest.approx(reference.roc_auc_score(is_same.ravel(), scores.ravel()), abs=1e-3)
    same = [gallery.verify(a, b, false_accept_rate=0.2).same for x, a in known for y, b in examples if x == y]
    assert ours.verification.true_accepts == pytest.approx(np.mean(same))

    def pixels(rows):
        small = [Image.open(file).convert("RGB").resize((24, 24), Image.Resampling.BOX) for _, file in rows]
        return [np.asarray(picture, float).ravel() for picture in small], [label for label, _ in rows]

    assert floor.accuracy == pytest.approx(KNeighborsClassifier(1).fit(*pixels(examples)).score(*pixels(known)))
    assert floor.difference == pytest.approx(floor.accuracy - ours.accuracy)


@pytest.mark.parametrize("head", ["own", "cosine", "euclidean", "nearest"])
def test_a_model_that_gives_every_pair_one_score_gets_chance(head, tiny_model, paint, tmp_path):
    for label in range(4):
        paint(f"{label}/{{}}.png", 3 + 2 * label, look=label)
    evaluation = evaluate(tmp_path, model=tiny_model(gain=0), head=head, shots=2, episodes=3)
    result = evaluation.results[0]
    assert result.accuracy == result.chance == 0.25
    assert (result.open_set.auroc, result.verification.auc, result.verification.equal_error_rate) == (0.5, 0.5, 0.5)
    assert result.retrieval.recall_at["1"] == result.retrieval.mean_average_precision == 0.25
    assert "not clearly better than guessing" in evaluation.verdict


@pytest.mark.parametrize("head", ["learned", "contextual"])
def test_a_head_from_training_is_measured_too(head, tiny_model, paint, tmp_path):
    for label in range(3):
        paint(f"{label}/{{}}.png", 3, look=label)
    gallery = Gallery(model=tiny_model(head=head))
    gallery.add_folder(tmp_path)
    result = evaluate(tmp_path, model=gallery.model, episodes=2).results[0]
    assert (result.head, result.accuracy, result.verification.auc, check_up(gallery).accuracy) == (head, 1, 1, 1)


def test_systems_get_the_same_seeded_episodes(steel, tiny, tiny_model):
    task = {"ways": 3, "shots": [1, 2], "episodes": 6}
    both = evaluate(steel, model=[tiny_model(head="cosine"), tiny], head=["own", "cosine"], **task).results
    assert [(r.head, r.shots) for r in both] == [
        (head, shots) for shots in (1, 2) for head in ("cosine", "adaptive", "cosine", "nearest")
    ]
    assert both[0].model != both[1].model and both[3].model == "raw pixels"
    assert both[2].difference == 0
    alone, other_seed = (evaluate(steel, model=tiny, seed=seed, **task).results[0] for seed in (0, 1))
    assert (alone.accuracy, alone.open_set) == (both[1].accuracy, both[1].open_set)
    assert other_seed.verification != alone.verification


def test_copies_of_an_example_are_never_asked_about(tiny, paint, tmp_path):
    """The labels mean nothing here, so only a copy could be recognised."""
    for look in range(24):
        (file,) = paint(f"data/{look % 4}/{{}}.png", 1, look)
        shutil.copy(file, file.with_stem(f"{file.stem} copy"))
        Image.open(file).save(file.with_suffix(".bmp"))
    evaluation = evaluate(tmp_path / "data", model=tiny, shots=5, episodes=10)
    assert evaluation.pictures == 24 and "48 exact duplicates" in evaluation.notes[0]
    assert evaluation.results[-1].accuracy < 0.5
    with pytest.raises(InputError, match="no usable picture of its own"):
        evaluate(tmp_path / "data", queries=tmp_path / "data", model=tiny)


def test_faulty_pictures_are_named_and_left_out(tiny, paint, tmp_path):
    first = paint("a/{}.png", 3, look=0)[0]
    paint("b/{}.png", 2, look=1)
    paint("lone/{}.png", 1, look=2)
    shutil.copy(first, tmp_path / "b" / "misfiled.png")
    (tmp_path / "a" / "empty.png").touch()
    with pytest.raises(PictureError, match=r"empty\.png"):
        evaluate(tmp_path, model=tiny)
    evaluation = evaluate(tmp_path, model=tiny, skip_errors=True, episodes=3)
    result = evaluation.results[0]
    assert (result.ways, result.queries <= 4, result.accuracy, evaluation.pictures) == (3, True, 1, 5)
    assert "empty.png" in evaluation.errors[0]
    assert "misfiled.png" in evaluation.notes[0] and '"lone"' in evaluation.notes[1]


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ("{label}/{part}_{{}}.png", {"group_pattern": r"^(p\d+)_"}),
        ("{part}/{label}/{{}}.png", {"groups": "apart"}),
        ("{label}/{part}/{{}}.png", {"group_folder": 2}),
        ("list", {}),
    ],
)
def test_groups_kept_apart_stop_a_leak(layout, options, tiny, paint, tmp_path):
    """Each part is photographed six times, and its label means nothing."""
    rows = []
    for part in range(16):
        names = {"label": part % 4, "part": f"p{part}"}
        files = paint("data/" + layout.replace("list", "{{}}.png").format(**names), 6, look=part)
        rows += [f"{file},{part % 4},{part}\n" for file in files]
    (tmp_path / "list.csv").write_text("path,label,group\n" + "".join(rows))
    (tmp_path / "leaky.csv").write_text("path,label,other\n" + "".join(rows))
    source = tmp_path / ("list.csv" if layout == "list" else "data")
    apart = evaluate(source, model=tiny, shots=10, episodes=4, **options)
    leaky = evaluate(tmp_path / "leaky.csv", model=tiny, shots=10, episodes=2)
    assert apart.labels == 4 and "No query shares a group with an example (there are 16)." in apart.notes
    assert apart.results[-1].accuracy < 0.6 < 0.9 < leaky.results[-1].accuracy


def test_boxes_are_measured_and_a_photo_is_one_group(tiny, paint, tmp_path):
    rows = ["path,label,left,top,right,bottom"]
    for photo in range(3):
        parts = [np.asarray(Image.open(paint("{}.png", 1, look)[0])) for look in (0, 0, 1, 1)]
        Image.fromarray(np.hstack(parts)).save(tmp_path / f"tray{photo}.png")
        rows += [f"tray{photo}.png,{place // 2},{4 * place},0,{4 * place + 4},4" for place in range(4)]
    (tmp_path / "list.csv").write_text("\n".join(rows))
    evaluation = evaluate(tmp_path / "list.csv", model=tiny, episodes=2)
    assert (evaluation.pictures, evaluation.results[0].accuracy) == (12, 1)
    assert "No query shares a group with an example (there are 3)." in evaluation.notes


def test_episodes_stay_within_a_group(tiny, paint, tmp_path):
    """Both alphabets have the same three shapes, which only a mixed episode could confuse."""
    for alphabet in "xy":
        for look in range(3):
            paint(f"{alphabet}/character{look}/{{}}.png", 4, look)
    within, mixed = (evaluate(tmp_path, model=tiny, episodes=4, groups=g).results[0] for g in ("within", None))
    assert (within.ways, within.accuracy, mixed.ways) == (3, 1, 6) and mixed.accuracy < 0.8
    with pytest.raises(InputError, match="3 can give that within one group"):
        evaluate(tmp_path, model=tiny, ways=4, groups="within")


def test_a_large_label_does_not_hide_a_failing_one(tiny, paint, tmp_path):
    paint("examples/good/{}.png", 1, look=0)
    paint("examples/cracked/{}.png", 1, look=1)
    paint("new/good/{}.png", 18, look=0)
    paint("new/cracked/{}.png", 2, look=0)
    evaluation = evaluate(tmp_path / "examples", queries=tmp_path / "new", model=tiny)
    assert (evaluation.results[0].accuracy, evaluation.results[0].balanced_accuracy) == (0.9, 0.5)
    assert "accuracy is 50%" in evaluation.notes[0]


def test_the_smallest_set_works(tiny, paint, tmp_path):
    paint("data/a/{}.png", 2, look=0)
    paint("data/b/{}.png", 1, look=1)
    evaluation = evaluate(tmp_path / "data", model=tiny, report=tmp_path / "report.html")
    assert (evaluation.results[0].accuracy, evaluation.results[0].open_set) == (1, None)
    assert "not clearly better than guessing" in evaluation.verdict


def test_a_large_set_is_sampled(tiny, paint, tmp_path):
    paint("large/{}.png", 40, look=0)
    paint("small/{}.png", 3, look=1)
    evaluation = evaluate(tmp_path, model=tiny, max_pictures=10, episodes=2)
    assert (evaluation.pictures, evaluation.labels) == (10, 2) and "Of 43 pictures" in evaluation.notes[0]
    pool = EpisodePool.of(np.arange(5000) // 5)
    assert np.bincount(np.bincount(pool.labels[pool.thinned(300, 3, seed=0)]))[1:].tolist() == [0, 0, 100]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ways": 7}, r"needs 7 .* Of 6 labels \(48 pictures\), 6 can"),
        ({"shots": 8}, "each have 8 examples"),
        ({"shots": "all"}, "Give --queries"),
        ({"shots": [1, 0]}, "shots is 0"),
        ({"shots": "many"}, "shots is 'many'"),
        ({"ways": 1}, "at least 2"),
        ({"episodes": 10**9}, "from 2 to 20,000"),
        ({"seed": -1}, "seed is -1"),
        ({"head": "ridge"}, "Choose from: own"),
        ({"false_accept_rate": 5}, "false-accept rate is 5"),
        ({"groups": "together"}, '"within" or "apart"'),
        ({"groups": "apart"}, "lies in no group's folder"),
        ({"group_pattern": "("}, "not a regular expression"),
        ({"group_pattern": "^exp"}, "not found in the name"),
        ({"group_pattern": r"^\D+"}, "from another group"),
        ({"report": "."}, "is a folder"),
    ],
)
def test_a_task_that_cannot_run_says_why(options, message, steel, tiny):
    with pytest.raises(InputError, match=message):
        evaluate(steel, model=tiny, **options)
