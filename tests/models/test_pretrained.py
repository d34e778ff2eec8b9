import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from lookalike import Model
from lookalike.core.arrays import unit
from lookalike.errors import InputError, ModelError
from lookalike.images import load_picture
from lookalike.models import dinov2, siglip
from lookalike.models.catalogue import LIGHT, PRETRAINED
from lookalike.models.runtime import open_session
from lookalike.models.weights import fetch


@pytest.fixture(scope="module")
def files(pictures):
    sets = [pictures("steel"), pictures("objects"), pictures("omniglot", "images_background", "Greek")]
    return [next(iter(labelled.values()))[0] for labelled in sets]


def run_in_float(entry, files):
    pixels = np.stack([entry.manifest.preprocessing.apply(load_picture(file)) for file in files])
    return pixels, *open_session(entry.build(int8=False)).run(["vector", "patches"], {"pixels": pixels})


def test_dinov2_agrees_with_transformers(files):
    import torch
    from transformers import AutoModel

    pixels, vectors, patches = run_in_float(
        replace(PRETRAINED[LIGHT], recipe=dinov2.Recipe(size=196, centre_spread=1e6)), files
    )
    reference = AutoModel.from_pretrained(dinov2.SMALL.repository, revision=dinov2.SMALL.revision).eval()
    normalised = torch.tensor((pixels / 255 - dinov2.PIXEL_MEAN) / dinov2.PIXEL_STD).float().permute(0, 3, 1, 2)
    with torch.inference_mode():
        output = reference(pixel_values=normalised, output_hidden_states=True)
        middle = reference.layernorm(output.hidden_states[8])[:, 1:].numpy()
    np.testing.assert_allclose(unit(vectors[:, :384]), unit(output.pooler_output.numpy()), atol=2e-4)
    np.testing.assert_allclose(patches.reshape(middle.shape), middle, atol=2e-2)


def test_both_of_siglips_towers_agree_with_transformers(files):
    import torch
    from transformers import AutoModel, AutoTokenizer

    model = Model.load("dinov2-siglip2")
    pixels, vectors, _ = run_in_float(PRETRAINED[model.name], files)
    fetch([siglip.WEIGHTS])  # so that transformers finds the file in the cache
    source = {"pretrained_model_name_or_path": siglip.WEIGHTS.repository, "revision": siglip.WEIGHTS.revision}
    captions = [f"this is a photo of {words}." for words in ("oat milk", "eine weiße tasse", "猫")]
    tokens = AutoTokenizer.from_pretrained(**source)(captions, padding="max_length", max_length=64, return_tensors="pt")
    normalised = torch.tensor(pixels / 127.5 - 1).float().permute(0, 3, 1, 2)
    with torch.inference_mode():
        output = AutoModel.from_pretrained(**source)(input_ids=tokens.input_ids, pixel_values=normalised)
    np.testing.assert_allclose(unit(vectors[:, -siglip.WIDTH :]), output.image_embeds, atol=2e-4)
    names = model.embed_names(["Oat-Milk", "eine weiße Tasse", "猫"])
    # By their differences, since ours have a meaningless name's vector taken off.
    ours, theirs = np.diff(names, axis=0), np.diff(output.text_embeds.numpy(), axis=0)
    assert (unit(ours[:, -siglip.WIDTH :]) * unit(theirs)).sum(1).min() > 0.95
    np.testing.assert_allclose(vectors @ ours.T, output.image_embeds.numpy() @ theirs.T, atol=0.015)
    assert (model.embed(files) * vectors).sum(1).min() > 0.97


@pytest.mark.parametrize("name", [name for name, entry in PRETRAINED.items() if not entry.siglip_weight])
def test_int8_stays_close_to_float_on_textures_photos_and_drawings(name, files):
    _, vectors, _ = run_in_float(PRETRAINED[name], files)
    assert (Model.load(name).embed(files) * vectors).sum(1).min() > 0.98


def test_released_fingerprints_never_change():
    """Galleries hold these. A different recipe needs a new name."""
    assert {name: entry.fingerprint[:16] for name, entry in PRETRAINED.items()} == {
        "dinov2-siglip2": "b68b75d737969fbf",
        "dinov2-small": "ee73f52cc0b26d7b",
        "dinov2-small-fast": "9f5553f2d6487309",
        "dinov2-base": "500d4d75f8413e4c",
    }


def test_misuse_is_explained(model, files):
    assert model.embed([]).shape == (0, 1152)
    with pytest.raises(InputError, match="put it in a list"):
        model.embed(files[0])
    with pytest.raises(ModelError, match="dinov2-small, "):
        Model.load("dinov2-smal")


def test_a_first_run_offline_says_what_to_do_and_caches_nothing(cli, files, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub"), "LOOKALIKE_CACHE": str(tmp_path / "cache")}
    assert "Check the connection" in cli("verify", *files[:2], status=2, env=os.environ | offline).stderr
    assert not (tmp_path / "cache/models").exists()


def test_a_cached_model_needs_neither_the_network_nor_heavy_imports(model, files):
    model.patches(files[0])
    script = (
        "import sys, lookalike.cli; g = lookalike.Gallery(model=lookalike.Model.load('dinov2-small', cache=False));"
        "g.add('a', sys.argv[1]); g.add('b', sys.argv[2]); g.recognize(sys.argv[3]);"
        "print(*set('torch huggingface_hub onnx sklearn matplotlib faiss fastapi cv2'.split()) & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *files], text=True).strip() == ""


def test_a_command_imports_no_other_job():
    script = (
        "import sys, lookalike.cli.app as cli; cli.build_app('recognize');"
        "print(*{f'lookalike.{job}' for job in ('train', 'inspection', 'evaluation', 'duplicates')} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
