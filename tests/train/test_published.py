"""`as_published` must give the papers' recipes, with nothing of ours left in."""

import pytest
import torch
from torch import nn

from lookalike.train.data.augmentation import distortion_for
from lookalike.train.loop.optimisers import build_optimisers, schedule
from lookalike.train.network import Network
from lookalike.train.reproduce.recipes import RECIPES
from lookalike.train.settings import Settings


def built(recipe):
    torch.manual_seed(0)
    settings = Settings.from_options(RECIPES[recipe]).suited_to("drawings")
    network = Network(settings)
    return settings, network, build_optimisers(network.branches, network.method, settings, False)


def rates(optimisers, settings, spent, epoch):
    schedule(optimisers, settings, spent, epoch)
    return {(round(group["lr"], 9), group.get("momentum")) for each in optimisers for group in each.param_groups}


def test_kochs_recipe():
    settings, network, optimisers = built("koch-published")
    assert (settings.pairs, settings.ways, settings.queries, settings.turns, settings.views) == (
        "balanced",
        128,
        1,
        1,
        1,
    )
    assert not any(isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d) for layer in network.modules())
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    assert [layer.weight[:64].std().item() for layer in layers] == pytest.approx([0.01] * 4 + [0.2] * 2, rel=0.05)
    assert [layer.bias.mean().item() for layer in layers] == pytest.approx([0.5] * 6, abs=0.03)
    assert rates(optimisers, settings, 0, 0) == {(0.002, 0.5)}
    assert rates(optimisers, settings, 1, 2.5) == {(0.0019602, 0.9)}
    pixels = torch.randint(256, (1, 105, 105, 1), dtype=torch.uint8)
    torch.testing.assert_close(network.input_layer(pixels)[:, 0], 1 - pixels[..., 0] / 255)


def test_kochs_distortions_each_apply_to_half_of_the_pictures():
    torch.manual_seed(0)
    settings = Settings(method="siamese", as_published=True).suited_to("drawings")
    warp = distortion_for(settings, torch.zeros(20_000, dtype=int), torch.device("cpu")).warp
    shifts = warp[:, :, 0] * 105 / 2
    assert (shifts.abs().max(), (shifts == 0).float().mean()) == pytest.approx((2, 0.5), abs=0.01)
    assert (warp[:, :, 1:] == torch.eye(2)).all(dim=(1, 2)).float().mean() == pytest.approx(0.5**5, abs=0.005)


@pytest.mark.parametrize(("recipe", "width"), [("conv4-published", 128), ("matching-published", 64)])
def test_the_conv4_recipes_take_plain_adam(recipe, width):
    settings, network, optimisers = built(recipe)
    assert rates(optimisers, settings, 0, 0) == rates(optimisers, settings, 0.9, 9) == {(0.001, None)}
    assert network.embed(torch.zeros(2, 28, 28, 1), settings.views).shape == (2, width)
    assert (settings.weight_decay, network.method.temperature) == (0, 1)
