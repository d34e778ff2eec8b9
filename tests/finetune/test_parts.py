"""The pieces of fine-tuning, each against an independent statement of what it should do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, entropy

from lookalike.errors import InputError
from lookalike.images import load_picture
from lookalike.models.catalogue import LIGHT, PRETRAINED
from lookalike.models.runtime import open_session
from lookalike.train.finetune import Check
from lookalike.train.finetune.classifier import SCALE, Classifier
from lookalike.train.finetune.encoder import Encoder
from lookalike.train.finetune.material import Material
from lookalike.train.finetune.projection import emphasis, whitening
from lookalike.train.finetune.settings import Settings
from lookalike.train.finetune.views import random_views, whole


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


@pytest.mark.parametrize(("blocks", "rank", "kept"), [(12, 4, 112), (2, 0, None)])
def test_the_exported_graph_gives_the_trained_encoders_vectors(pictures, tmp_path, blocks, rank, kept):
    base = PRETRAINED[LIGHT]
    recipe = replace(base.recipe, kept_patches=kept)
    files = [files[0] for files in pictures("blood").values()][:2]
    pixels = np.stack([base.manifest.preprocessing.apply(load_picture(file)) for file in files])
    photos = whole(torch.from_numpy(pixels), recipe.size)
    encoder = Encoder(recipe)
    pretrained = encoder(photos)
    encoder.adapt(blocks, rank, seeded())
    for name, parameter in encoder.named_parameters():
        if name.endswith(".up"):
            parameter.data.normal_(0, 0.02, generator=seeded())
    trained = encoder(photos).detach()

    (graph := tmp_path / "encoder.onnx").write_bytes(
        replace(base, recipe=recipe).build(int8=False, tuned=encoder.official_weights())
    )
    assert np.allclose(open_session(graph).run(["vector"], {"pixels": pixels})[0], trained, atol=2e-4)
    assert not np.allclose(pretrained, trained, atol=5e-3)


@pytest.fixture
def clusters():
    labels = torch.tensor([0, 0, 0, 0, 1, 1, 2])
    return torch.randn(3, 16, generator=seeded())[labels] + 0.5 * torch.randn(7, 16, generator=seeded(1)), labels


def test_the_head_starts_as_the_class_mean_cosine_classifier(clusters):
    vectors, labels = clusters
    means = torch.stack([vectors[labels == label].mean(0) for label in range(3)])
    cosines = torch.cosine_similarity((vectors - means.mean(0))[:, None], means - means.mean(0), dim=2)
    assert torch.allclose(Classifier(vectors, labels, Settings(), seeded())(vectors), SCALE * cosines, atol=1e-5)
    assert not torch.allclose(
        Classifier(vectors, labels, Settings(start="random"), seeded())(vectors), SCALE * cosines, atol=1
    )


@pytest.mark.parametrize(("logits", "growth"), [("cosine", 1), ("dot", 3)])
def test_only_dot_logits_grow_with_a_vectors_length(clusters, logits, growth):
    head = Classifier(*clusters, Settings(logits=logits), seeded())
    assert torch.allclose(head(head.centre + 3 * (clusters[0] - head.centre)), growth * head(clusters[0]), atol=1e-4)


def test_unlabelled_rows_add_their_mean_entropy(clusters):
    vectors, labels = clusters
    head, pool = Classifier(vectors, labels, Settings(entropy=0.7), seeded()), torch.randn(5, 16, generator=seeded(2))
    with torch.no_grad():
        added = head.loss(torch.cat([vectors, pool]), labels) - head.loss(vectors, labels)
        assert added.item() == pytest.approx(0.7 * entropy(head(pool).softmax(1), axis=1).mean(), abs=1e-5)


def test_whitening_shrinks_what_varies_between_views_and_nothing_else():
    owners = torch.tensor([0, 0, 0, 4, 4, 4])
    views = torch.tensor([[1.0, 0, 0], [0, 2, 0]]).repeat_interleave(3, 0)
    assert torch.allclose(whitening(views, owners), torch.eye(3))
    views[:, 2] = torch.tensor([-1.0, 0, 1, 3, 0, 2])
    assert torch.allclose(whitening(views, owners), torch.diag(torch.tensor([1, 1, 1001**-0.5])), atol=1e-5)


def test_emphasis_is_like_appending_the_logits(clusters):
    vectors, weight = clusters[0], torch.nn.functional.normalize(torch.randn(3, 16, generator=seeded(3)))
    projected, appended = vectors @ emphasis(weight), torch.cat([vectors, vectors @ weight.T], dim=1)
    assert torch.allclose(projected @ projected.T, appended @ appended.T, atol=1e-3)


@pytest.mark.parametrize("upright", [True, False])
def test_upright_views_keep_left_on_the_left(upright):
    pixels = torch.zeros(40, 56, 56, 3, dtype=torch.uint8)
    pixels[:, :, :28] = 200
    views = random_views(pixels, 1, upright, seeded())
    assert views.min() >= 0 and views.max() <= 1
    assert (views[..., :56].mean((1, 2, 3)) >= views[..., 56:].mean((1, 2, 3))).all() == upright


@given(st.integers(0, 20), st.integers(0, 20), st.integers(1, 20))
def test_only_a_gain_beyond_chance_counts_as_help(fixed, broken, both):
    check = Check(fixed + broken + both, both + broken, both + fixed, fixed)
    if fixed <= broken:
        assert check.verdict == "not helped" and "has not helped" in check.summary
    else:
        is_clear = binomtest(fixed, fixed + broken, alternative="greater").pvalue <= 0.05
        assert check.verdict == ("helped" if is_clear else "unclear")


@given(st.lists(st.integers(1, 30), min_size=2, max_size=8), st.floats(0.01, 0.5))
def test_only_labels_that_can_spare_examples_are_checked(counts, share):
    labels = np.repeat(np.arange(len(counts)), counts)
    material = Material(None, labels, None, ())
    kept = np.bincount(labels[~material.held_out(share)])
    assert all(left == count if count < 3 else 1 <= left < count for left, count in zip(kept, counts, strict=True))
    assert not material.held_out(0).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune": "all"}, "'lora', 'blocks', 'head' or 'nothing'"),
        ({"steps": 2.5}, "steps is 2.5. It should be a valid integer"),
        ({"entropy": float("nan")}, "range is 0 to 10"),
        ({"entropy": None}, "valid number"),
        ({"whiten": "perhaps"}, "boolean"),
        ({"tune": "head", "blocks": 2}, "no effect"),
        ({"epochs": 3}, "Unknown option 'epochs'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Settings.from_options(options)
