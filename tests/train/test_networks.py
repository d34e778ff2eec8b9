"""Input layers, encoders and their export."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torch import nn

from lookalike.datasets.labelled import read_labelled
from lookalike.errors import ModelError
from lookalike.images import load_picture
from lookalike.models import Model
from lookalike.models.dinov2 import SMALL
from lookalike.models.publish import publish_model
from lookalike.models.weights import fetch
from lookalike.train.data.augmentation import draw_distortion
from lookalike.train.data.kinds import detect_kind
from lookalike.train.data.sources import Classes
from lookalike.train.dinov2 import Dinov2
from lookalike.train.export import export_graphs
from lookalike.train.loop.optimisers import orthogonalised
from lookalike.train.methods import METHODS
from lookalike.train.network import Network
from lookalike.train.networks.inputs import orientations
from lookalike.train.networks.koch import Koch
from lookalike.train.settings import Settings


def network_for(kind="drawings", own_encoder=None, **options):
    torch.manual_seed(0)
    settings = Settings(**options).suited_to(kind, own_encoder=own_encoder is not None)
    return Network(settings, own_encoder), settings


def _spread(pictures):
    return pictures[:: len(pictures) // 16]


def pixels_of(network, pictures):
    return torch.from_numpy(np.stack([network.preprocessing.apply(load_picture(picture)) for picture in pictures]))


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method, "views": 1 + (method == "prototypical")} for method in METHODS),
        {"method": "siamese", "distance": "l2", "unshared": True, "views": 2},
        {"method": "matching", "full_context": True},
        {"method": "relation", "encoder": "conv4", "views": 2},
        {"encoder": "deep", "kind": "photos", "size": 50},
        {"method": "siamese", "encoder": "conv4", "as_published": True},
        {"encoder": "fast", "kind": "signatures", "size": 16},
    ],
    ids=str,
)
def test_the_exported_model_scores_as_the_trained_one(options, letters, tmp_path):
    network, settings = network_for(**{"size": 20} | options)
    paths, labels = [picture.path for picture in letters[:55]], [picture.label for picture in letters[:55]]
    pixels = pixels_of(network, paths)
    with torch.no_grad():
        for _ in range(2):  # moves batch norm's statistics away from their start
            network.train()(pixels[:50], torch.arange(50) // 5, None)
    encoder, head = export_graphs(network, settings.views, pixels)
    common = {"name": "m", "licence": "MIT", "pictures": paths, "labels": labels, "head": network.method.head}
    publish_model(tmp_path, preprocessing=network.preprocessing, encoder=encoder, head_graph=head, **common)
    model = Model.load(tmp_path, cache=False)
    compare = model.head.compare_in_context
    with torch.no_grad():
        vectors = network.embed(pixels, settings.views)
        for count in (1, 3, 50):
            expected = network.scores(vectors[:count], vectors[50:], settings.views).numpy()
            if network.method.head == "euclidean":  # the sum over the views, where the network takes their mean
                expected *= settings.views
            actual = compare(model.embed(paths[:count]), model.embed(paths[50:]))
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-3)


def test_an_encoder_that_traces_wrongly_is_caught(letters):
    class Branching(nn.Module):
        def forward(self, pictures):
            return pictures.flatten(1) * (2 if len(pictures) > 2 else 1)

    network, _ = network_for(own_encoder=Branching())
    with pytest.raises(ModelError, match="disagrees with the trained one"):
        export_graphs(network, 1, pixels_of(network, [picture.path for picture in letters[:5]]))


def test_koch_ends_as_the_published_network():
    encoder, pictures = Koch(maps=False, batch_norm=True), torch.randn(4, 1, 105, 105)
    with torch.no_grad():
        encoder.train()(pictures)
        before = encoder.eval()(pictures)
        encoder.fold_batch_norm()
        torch.testing.assert_close(encoder(pictures), before, atol=1e-4, rtol=0)
    shapes = [tuple(weights.shape) for weights in encoder.parameters() if weights.ndim > 1]
    assert shapes == [(64, 1, 10, 10), (128, 64, 7, 7), (128, 128, 4, 4), (256, 128, 4, 4), (4096, 9216)]
    assert [type(layer) for layer in encoder.layers if not isinstance(layer, nn.Identity)] == [
        *(nn.Conv2d, nn.MaxPool2d, nn.ReLU) * 3,
        *(nn.Conv2d, nn.ReLU, nn.Flatten, nn.Linear, nn.Sigmoid),
    ]


def test_dinov2_agrees_with_the_reference_implementation():
    transformers = pytest.importorskip("transformers")
    weights, pictures = fetch([SMALL])[0], torch.randn(2, 3, 56, 56)
    reference = transformers.Dinov2Model.from_pretrained(
        weights.parent, config=transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    )
    with torch.no_grad():
        torch.testing.assert_close(Dinov2(weights, 56)(pictures), reference(pictures).pooler_output, atol=1e-3, rtol=0)


def test_ink_looks_the_same_whatever_its_polarity_contrast_and_place(letters):
    network, _ = network_for()
    letter = load_picture(letters[0].path)
    page = Image.new("RGB", (130, 130), "white")
    page.paste(letter, (22, 3))
    twins = [ImageOps.invert(letter), letter.point(lambda tone: 120 + tone // 3), page]
    seen = network.input_layer(pixels_of(network, [letter, *twins, letters[10].path])).flatten(1)
    *likeness, other = torch.cosine_similarity(seen[0], seen[1:])
    assert min(likeness) > 0.95 > 0.7 > other


@pytest.mark.parametrize("kind", ["drawings", "photos"])
def test_a_blank_picture_gives_a_finite_vector(kind):
    network, _ = network_for(kind, encoder="fast")
    assert (
        network.eval()
        .embed(pixels_of(network, [Image.new("RGB", (9, 9), tone) for tone in ("white", "black")]))
        .isfinite()
        .all()
    )


def test_the_turns_of_training_are_the_views_of_use(letters):
    network, _ = network_for()
    pixels = pixels_of(network, [letters[0].path])
    turned = network.input_layer(pixels.expand(8, -1, -1, -1), draw_distortion(torch.arange(8), 0, pixels.device))
    distances = torch.cdist(turned.flatten(1), orientations(network.input_layer(pixels), 8).flatten(1))
    assert sorted(distances.argmin(1).tolist()) == list(range(8))
    assert distances.amin(1).max() < 0.1


def test_orthogonalising_evens_out_the_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(torch.randn(64, 16) * torch.logspace(0, -1, 16)))
    assert 0.6 < values.min() < values.max() < 1.3


@pytest.mark.parametrize("folder", ["steel", "tiles", "faces", "blood", "objects", "grocery/iconic"])
def test_photos_are_not_taken_for_drawings(folder, data):
    name, _, part = folder.partition("/")
    assert detect_kind(Classes(_spread(read_labelled(data(name) / part)))) == "photos"


def test_drawings_are_recognised(letters):
    assert detect_kind(Classes(letters[::8])) == "drawings"
