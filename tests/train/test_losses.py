"""Each loss against a naive loop, and on the batches that break careless ones."""

import itertools
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.train.methods import METHODS, contrastive, relation, siamese
from lookalike.train.methods.base import episodes
from lookalike.train.settings import Settings

LABELS = torch.tensor([0, 0, 0, 4, 4, 4, 7, 7, 9])
VARIANTS = [{"method": name} for name in METHODS] + [
    {"method": "siamese", "distance": "l2"},
    {"method": "triplet", "mining": "hard"},
    {"method": "triplet", "mining": "random"},
    {"method": "matching", "full_context": True},
]


def build(shape=(8,), **options):
    torch.manual_seed(0)
    method = METHODS[options["method"]](shape, Settings(**options)).eval()
    return method, method.represent(torch.randn(len(LABELS), *shape)).detach()


def average(values):
    return sum(values) / len(values)


def pairs(same):
    return [(i, j) for i, j in itertools.permutations(range(len(LABELS)), 2) if (LABELS[i] == LABELS[j]) == same]


def naive_episodes(shots):
    """Each episode as {class: its examples} and its queries."""
    members = {label: [i for i in range(len(LABELS)) if LABELS[i] == label] for label in LABELS.unique().tolist()}
    for turn in range(3):
        examples = {
            label: [rows[(shot - turn) % len(rows)] for shot in range(max(1, min(shots, len(rows) - 1)))]
            for label, rows in members.items()
        }
        yield examples, [i for i in range(len(LABELS)) if i not in examples[LABELS[i].item()]]


@pytest.mark.parametrize("distance", ["l1", "l2"])
def test_siamese_is_cross_entropy_on_a_weighted_distance(distance):
    method, h = build(method="siamese", distance=distance)
    method.weights.data.uniform_(0.5, 1.5)

    def chance_of_same(i, j):
        gaps = method.weights * (h[i] - h[j]).abs()
        length = gaps.mean() if distance == "l1" else gaps.square().mean().sqrt()
        odds = torch.exp(method.log_gain.exp() * (method.bias - length)).double() / siamese.DIFFERENT_WEIGHT
        return (odds / (1 + odds)).item()

    same = average([-math.log(chance_of_same(*pair)) for pair in pairs(True)])
    different = average([-math.log(1 - chance_of_same(*pair)) for pair in pairs(False)])
    assert method.loss(h, LABELS).item() == pytest.approx((same + siamese.DIFFERENT_WEIGHT * different) / 2, rel=1e-3)


def test_balanced_siamese_pairs_the_first_half_with_the_second():
    method, h = build(method="siamese", pairs="balanced")
    logits = torch.stack([method.scores(h[[i]], h[[i + 4]])[0, 0] for i in range(4)])
    expected = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor([1.0, 0, 1, 0]))
    assert method.loss(h[:8], torch.tensor([0, 1, 2, 3, 0, 2, 2, 1])).item() == pytest.approx(expected.item())


def test_contrastive():
    method, h = build(method="contrastive", margin=1.3)
    same = [(h[i] - h[j]).norm().item() ** 2 for i, j in pairs(True)]
    inside = [(1.3 - d) ** 2 for i, j in pairs(False) if (d := (h[i] - h[j]).norm().item()) < 1.3]
    expected = average(same) + contrastive.DIFFERENT_WEIGHT * average(inside)
    assert method.loss(h, LABELS).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("mining", ["hard", "semi-hard", "random"])
def test_triplet(mining):
    method, h = build(method="triplet", mining=mining, margin=0.5)
    losses = []
    for anchor, positive in pairs(True):
        near = (h[anchor] - h[positive]).square().sum().item()
        others = [(h[anchor] - h[n]).square().sum().item() for a, n in pairs(False) if a == anchor]
        beyond = [far for far in others if far > near]
        mined = {"hard": [min(others)], "semi-hard": [min(beyond) if beyond else max(others)], "random": others}[mining]
        losses.append(average([max(0, near - far + 0.5) for far in mined]))
    measured = average([method.loss(h, LABELS).item() for _ in range(300 if mining == "random" else 1)])
    assert measured == pytest.approx(average(losses), rel=0.05 if mining == "random" else 1e-4)


@pytest.mark.parametrize("shots", [1, 2])
@pytest.mark.parametrize("name", ["prototypical", "matching"])
def test_episodic_softmax(name, shots):
    method, h = build(method=name, shots=shots)

    def weight(query, rows):
        if name == "prototypical":
            return math.exp(-(h[query] - h[rows].mean(0)).square().sum().item())
        return sum(math.exp(torch.cosine_similarity(h[query], h[row], 0).item() / method.temperature) for row in rows)

    losses = [
        -math.log(weight(query, examples[LABELS[query].item()]) / sum(weight(query, r) for r in examples.values()))
        for examples, queries in naive_episodes(shots)
        for query in queries
    ]
    assert method.loss(h, LABELS).item() == pytest.approx(average(losses), rel=1e-4)


@pytest.mark.parametrize("shots", [1, 2])
def test_relation_is_squared_error_on_joined_feature_maps(shots):
    method, h = build((6, 4, 4), method="relation", shots=shots)
    method.class_half.weight.data.normal_(0, 0.1)
    first_layer = torch.cat([method.query_half.weight, method.class_half.weight], dim=1)
    errors = []
    for examples, queries in naive_episodes(shots):
        for query, (label, rows) in itertools.product(queries, examples.items()):
            joined = torch.cat([h[query], h[rows].mean(0)]).view(1, 12, 4, 4)
            score = method.module(torch.conv2d(joined, first_layer, padding=1)).sigmoid().item()
            errors.append((score - (LABELS[query].item() == label)) ** 2)
    assert method.loss(h, LABELS).item() == pytest.approx(relation.EPISODE_WAYS * average(errors), rel=1e-4)


@pytest.mark.parametrize("options", VARIANTS, ids=str)
@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [0, 0, 0, 0], [0, 0, 1, 1]], ids=["no same", "no different", "both"])
@pytest.mark.parametrize("identical", [False, True])
def test_odd_batches_give_a_finite_loss_and_gradient(options, labels, identical):
    method, _ = build(**options)
    features = (torch.ones(4, 8) if identical else torch.randn(4, 8)).requires_grad_()
    loss = method.train().loss(method.represent(features), torch.tensor(labels))
    loss.backward()
    assert loss.isfinite()
    assert features.grad.isfinite().all()


@pytest.mark.parametrize("options", [v for v in VARIANTS if v["method"] not in ("siamese", "contrastive")], ids=str)
def test_a_step_brings_a_same_pair_closer_and_a_different_pair_further(options):
    method, _ = build(**options)
    features = (torch.randn(8) + 0.2 * torch.randn(3, 8)).requires_grad_()

    def scores(features):
        vectors = method.represent(features)
        return method.scores(vectors[1:2], vectors[[0, 2]])[0]

    for labels, sign in (([0, 0, 1], 1), ([1, 0, 0], -1)):
        (gradient,) = torch.autograd.grad(method.loss(method.represent(features), torch.tensor(labels)), features)
        change = scores(features - 0.01 * gradient / gradient.norm()) - scores(features)
        assert sign * (change[0] - change[1]) > 0


@pytest.mark.parametrize("name", ["siamese", "contrastive"])
@pytest.mark.parametrize("pairing", ["all", "balanced"])
@pytest.mark.parametrize("same", [True, False])
def test_a_step_on_one_pair(name, pairing, same):
    method, _ = build(method=name, pairs=pairing)
    features = (torch.randn(8) + 0.2 * torch.randn(2, 8)).requires_grad_()
    method.loss(method.represent(features), torch.tensor([0, 0 if same else 1])).backward()
    moved = features - 0.01 * features.grad / features.grad.norm()
    assert (torch.dist(*method.represent(moved)) < torch.dist(*method.represent(features))) == same


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_no_query_changes_another(options):
    method, h = build(**options)
    alone = torch.cat([method.scores(query[None], h[5:]) for query in h[:5]])
    torch.testing.assert_close(method.scores(h[:5], h[5:]), alone, atol=1e-4, rtol=1e-4)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(1, 4))
def test_every_class_of_an_episode_has_examples_and_no_query_is_one(labels, shots):
    labels = torch.tensor(labels)
    for is_example, classes, answers, _ in episodes(labels, shots):
        assert 1 <= classes.sum(0).min() <= classes.sum(0).max() <= shots
        assert labels.unique()[answers].tolist() == labels[~is_example].tolist()
        assert set(answers.tolist()) == {i for i, n in enumerate(labels.unique(return_counts=True)[1]) if n > 1}
