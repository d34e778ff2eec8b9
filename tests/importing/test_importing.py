"""Networks from elsewhere, each against what its own library gives."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import transformers
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from torch import nn
from typer.testing import CliRunner

from lookalike import Gallery, Model
from lookalike.cli.app import build_app
from lookalike.core.arrays import unit
from lookalike.errors import InputError, ModelError
from lookalike.explanation import explain
from lookalike.importing import import_model

HALVES = {"mean": 0.5, "deviation": 0.5}


@pytest.fixture(scope="module")
def few(pictures):
    return {label: files[:2] for label, files in list(pictures("grocery", "train").items())[::50]}


@pytest.fixture(scope="module")
def photos(pictures):
    files = [files[3] for files in list(pictures("grocery", "train").values())[5:50:40]]
    return [
        Image.open(file).convert("RGB").resize(size) for file, size in zip(files, [(420, 260), (250, 333)], strict=True)
    ]


def cosines(model, photos, expected):
    return (model.embed(photos) * unit(np.asarray(expected).reshape(len(photos), -1))).sum(1)


def test_a_published_model_agrees_with_its_source(few, photos, tmp_path):
    name, photos = "microsoft/resnet-50", photos[1:]
    model = import_model(name, tmp_path / "model", pictures=few)
    assert model.manifest.notes["agreement"] > 0.9999
    assert model.manifest.notes["input"]["mean"] == pytest.approx([0.485, 0.456, 0.406], abs=1e-5)
    processor = transformers.AutoImageProcessor.from_pretrained(name, backend="pil")
    with torch.no_grad():
        output = transformers.AutoModel.from_pretrained(name)(**processor(photos, return_tensors="pt"))
    assert cosines(model, photos, output.pooler_output).min() > 0.9999
    patches = model.patch_encoder((6, 9))
    assert patches.encode(patches.resize(photos[0], (3, 5))).grid.shape == (3, 5, 1024)


LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
VIT = LAYERS | {"image_size": 64, "patch_size": 16, "initializer_range": 0.2}
TOWERS = {"vision_config": VIT, "text_config": LAYERS | {"vocab_size": 9}}
STAGES = {"hidden_sizes": [8, 8, 32, 32], "depths": [1, 1, 1, 1]}
SQUARE, CROPPED = {"size": {"height": 64, "width": 64}}, {"size": {"shortest_edge": 72}, "crop_size": 64}
BACKBONES = {  # each model class, with its configuration, its image processor and that one's settings
    "ViTForImageClassification": (VIT, "ViT", SQUARE),
    "ViTMAEModel": (VIT | {"mask_ratio": 0.0}, "ViT", SQUARE),
    "Dinov2Model": (VIT | {"image_size": 112}, "Bit", CROPPED),
    "Dinov2WithRegistersModel": (VIT | {"image_size": 112}, "Bit", CROPPED),
    "DINOv3ViTModel": (VIT | {"num_register_tokens": 4}, "ViT", SQUARE),
    "CLIPModel": (TOWERS, "CLIP", CROPPED),
    "SiglipModel": (TOWERS, "Siglip", SQUARE),
    "ConvNextModel": (STAGES, "ConvNext", {"size": {"shortest_edge": 64}}),
    "PoolFormerModel": (STAGES, "PoolFormer", CROPPED),
    "EfficientNetModel": (
        {"width_coefficient": 0.25, "depth_coefficient": 0.2, "hidden_dim": 320},
        "EfficientNet",
        SQUARE,
    ),
    "SwinModel": ({"embed_dim": 8, "depths": [2, 1, 1], "num_heads": [1, 1, 1], "window_size": 2}, "ViT", SQUARE),
}


def saved_backbone(kind, folder):
    """A tiny network of a real class, with random weights. Returns it and its image processor."""
    torch.manual_seed(0)
    (config, processor, settings), model_class = BACKBONES[kind], getattr(transformers, kind)
    network = model_class(model_class.config_class(**config))
    if kind == "EfficientNetModel":  # without statistics, every vector is nearly zero
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d | nn.Conv2d):
                layer.reset_parameters()
                layer.momentum = 1.0
        network.train()(3 * torch.randn(4, 3, 64, 64))
    network.eval().save_pretrained(folder)
    processor = getattr(transformers, f"{processor}ImageProcessorPil")(**settings)
    named = {"image_processor_type": "DINOv3ViTImageProcessorFast"} if kind.startswith("DINOv3") else {}
    (folder / "preprocessor_config.json").write_text(json.dumps(json.loads(processor.to_json_string()) | named))
    return network, processor


@pytest.mark.parametrize("kind", BACKBONES)
@torch.no_grad()
def test_a_backbone_gives_its_own_vectors_and_patches(kind, few, photos, tmp_path):
    network, processor = saved_backbone(kind, tmp_path / "theirs")
    model = import_model(tmp_path / "theirs", tmp_path / "ours", pictures=few)
    run = getattr(network, "get_image_features", getattr(network, "vit", network))
    output = run(**processor(photos, return_tensors="pt"))
    if (vectors := output.get("pooler_output")) is None:
        vectors = output[0][:, 0] if output[0].ndim == 3 else output[0].mean((2, 3))
    assert cosines(model, photos, vectors).min() > 0.9999
    assert model.patches(photos[0]).shape[:2] == (4, 4)
    if kind == "SwinModel":  # its windows are padded or not, depending on the size
        with pytest.raises(ModelError, match="no patch features"):
            model.patch_encoder()
        return
    wide = photos[0].resize((144, 48))
    grid = model.patch_encoder().encode(np.asarray(wide)).grid
    assert grid.shape[:2] == (3, 9)
    if kind != "ViTMAEModel" and BACKBONES[kind][0].keys() & {"patch_size", "vision_config"}:
        numbers = processor(wide, do_resize=False, do_center_crop=False, return_tensors="pt")
        options = {} if kind.lower().startswith("dino") else {"interpolate_pos_encoding": True}
        tokens = run(**numbers, **options, output_hidden_states=True).hidden_states[2][0, -27:]
        np.testing.assert_allclose(grid, torch.layer_norm(tokens, [32]).reshape(3, 9, 32), atol=2e-3)


@torch.no_grad()
def test_options_never_switch_off_the_check_against_the_image_processor(few, photos, tmp_path):
    network, processor = saved_backbone("EfficientNetModel", source := tmp_path / "theirs")
    model = import_model(source, tmp_path / "ours", pictures=few, size=(48, 80), channel_order="rgb")
    numbers = processor(photos, size={"height": 48, "width": 80}, return_tensors="pt")
    assert cosines(model, photos, network(**numbers).pooler_output).min() > 0.9999
    as_its_settings_say = {"size": 64, "mean": processor.image_mean, "deviation": processor.image_std}
    for options in (as_its_settings_say, {"channel_order": "bgr"}, {"pixel_range": 255}):
        with pytest.raises(ModelError, match="disagrees with its source"):
            import_model(source, tmp_path / "wrong", pictures=few, **options)
    (source / "preprocessor_config.json").unlink()
    assert import_model(source, tmp_path / "bare", pictures=few, size=64, **HALVES).manifest.notes["agreement"] > 0.999


def convolutions(*more):
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 24, 8, 8), nn.BatchNorm2d(24), nn.Tanh(), nn.Dropout(), *more)


def test_a_module_is_left_as_it_was(few, photos, tmp_path):
    module = convolutions()
    model = import_model(module, tmp_path, pictures=few, size=(48, 32), mean=(0.2, 0.4, 0.6), deviation=0.3)
    assert module.training
    pixels = np.stack([photo.resize((32, 48), Image.Resampling.BILINEAR) for photo in photos])
    numbers = torch.tensor((pixels / 255 - (0.2, 0.4, 0.6)) / 0.3).float().permute(0, 3, 1, 2)
    assert cosines(model, photos, module.eval()(numbers).mean((2, 3)).detach()).min() > 0.9999
    assert explain(*photos, model=model).heat.shape == (6, 4)


WITHOUT_PYTORCH = """
import json, sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
from typer.testing import CliRunner
from lookalike.cli.app import build_app
for command in sys.argv[1:]:
    done = CliRunner().invoke(build_app(), command.split())
    print(json.dumps([done.exit_code, done.stdout, str(done.exception)]))
"""


def test_an_import_runs_in_every_command_without_pytorch(few, tmp_path):
    import_model(convolutions(), tmp_path / "maps", pictures=few, size=48, **HALVES)
    import_model(convolutions(nn.Flatten()), tmp_path / "vectors", pictures=few, size=16, **HALVES)
    for label, files in zip("ab", few.values(), strict=True):
        (tmp_path / "shop" / label).mkdir(parents=True)
        for number, file in enumerate(files):
            shutil.copy(file, tmp_path / "shop" / label / f"{number}.jpg")
    photo = "shop/b/1.jpg"
    with_patches = {f"explain shop {photo} --json": '"heat"', f"inspect shop/a {photo} --json": '"defects"'}
    expected = {
        "add shop.db shop --json": '"added": 4',
        f"recognize shop.db {photo} --closed-set --json": '"label": "b"',
        f"search shop.db {photo} --json": photo,
        f"verify {photo} {photo} --json": '"same": true',
        f"find shop/b {photo} --json": '"things"',
        "calibrate shop.db --unlabelled shop --json": '"score"',
        "evaluate shop --json": '"accuracy"',
        "sort shop.db shop/b --into sorted --json": '"to"',
        "duplicates shop --json": "",
        "embed shop --out shop.parquet": "",
        **with_patches,
    }
    commands = [f"{command} --model maps" for command in expected]
    commands += [f"{command} --model vectors" for command in with_patches]
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PYTORCH, *commands], cwd=tmp_path, text=True)
    results = [json.loads(line) for line in printed.splitlines()]
    outcomes = zip(expected.items(), results, strict=False)
    assert not [(command, result) for (command, text), result in outcomes if result[0] or text not in result[1]]
    assert ["gives no patch features" in error for *_, error in results[len(expected) :]] == [True, True]


class Squeezing(nn.Module):
    def forward(self, pictures):
        return nn.functional.adaptive_avg_pool2d(pictures, 1).squeeze()


def test_a_module_may_squeeze_away_a_lone_pictures_axis(few, photos, tmp_path):
    model = import_model(nn.Sequential(convolutions(), Squeezing()), tmp_path, pictures=few, size=32, **HALVES)
    np.testing.assert_allclose(model.embed(photos[:1]), Model.load(tmp_path, cache=False).embed(photos)[:1], atol=1e-5)


class Unexportable(nn.Module):
    def forward(self, pictures):
        return pictures.flatten(1).cummax(1).values


class SizeBound(nn.Module):
    def forward(self, pictures):
        return nn.functional.avg_pool2d(pictures, 8) + torch.tensor([int(pictures.shape[2]) / 8, 0, 0])[:, None, None]


def test_a_graph_that_holds_its_traced_size_gives_no_patches_at_other_sizes(few, tmp_path):
    model = import_model(SizeBound(), tmp_path, pictures=few, size=16, **HALVES)
    with pytest.raises(ModelError, match="no patch features"):
        model.patch_encoder()


class Unsteady(nn.Module):
    def forward(self, pictures):
        features = pictures.mean((2, 3))
        return features if pictures.std() == 0 else -features


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Unsteady(), "disagrees with its source"),
        (nn.Linear(5, 5), r"fails on .*\(16, 16, 3\)"),
        (Unexportable(), "cannot be exported"),
    ],
)
def test_a_module_that_cannot_be_followed_leaves_no_model(module, message, few, tmp_path, capfd):
    with pytest.raises(ModelError, match=message):
        import_model(module, tmp_path / "model", pictures=few, size=16, **HALVES)
    assert not (tmp_path / "model").exists() and not capfd.readouterr().out


def linear_graph(file, shape, opset=17, ir_version=8):
    """A flattening and one product, under the names that our own graphs use."""
    weights = np.random.default_rng(0).normal(size=(np.prod(shape[1:]), 12)).astype(np.float32)
    flatten = helper.make_node("Flatten", ["pixels"], ["flat"], axis=0 if shape[0] == 1 else 1)  # 0 fixes the batch
    nodes = [flatten, helper.make_node("MatMul", ["flat", "w"], ["vector"])]
    value = helper.make_tensor_value_info
    inputs = [
        value("pixels", TensorProto.FLOAT, shape),
        *[value("w", TensorProto.FLOAT, weights.shape)] * (ir_version < 4),
    ]
    outputs = [value("vector", TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, "theirs", inputs, outputs, [numpy_helper.from_array(weights, "w")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=ir_version), file)
    return weights


@pytest.mark.parametrize(
    ("shape", "versions", "options", "numbers"),
    [
        (["N", 3, 12, 8], (17, 8), HALVES, lambda rgb: (rgb / 127.5 - 1).transpose(0, 3, 1, 2)),
        ([1, 12, 8, 3], (21, 10), {"mean": 127.5, "deviation": 128}, lambda rgb: (rgb - 127.5) / 128),
        (
            [1, 3, 12, 8],
            (9, 3),
            {"mean": (104, 117, 150), "deviation": 1, "channel_order": "bgr"},
            lambda rgb: (rgb[..., ::-1] - (104, 117, 150)).transpose(0, 3, 1, 2),
        ),
        (["N", 1, 12, 8], (13, 7), HALVES, lambda rgb: rgb @ (0.299, 0.587, 0.114) / 127.5 - 1),
    ],
)
def test_an_onnx_file_gets_the_numbers_that_it_expects(shape, versions, options, numbers, few, photos, tmp_path):
    weights = linear_graph(tmp_path / "theirs.onnx", shape, *versions)
    model = import_model(tmp_path / "theirs.onnx", tmp_path / "model", pictures=few, **options)
    rgb = np.stack([photo.resize((8, 12), Image.Resampling.BILINEAR) for photo in photos]).astype(float)
    assert cosines(model, photos, numbers(rgb).reshape(2, -1) @ weights).min() > 0.999
    assert model.manifest.notes["agreement"] > 0.9999
    assert (model.manifest.batch_size == 1) == (shape[0] == 1)
    with pytest.raises(ModelError, match="no patch features"):
        model.patch_encoder()


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_onnx_files_weights_may_be_links_but_not_named_outside_its_folder(link, few, photos, tmp_path):
    linear_graph(tmp_path / "plain.onnx", ["N", 3, 12, 8])
    (file := tmp_path / "snapshot/model.onnx").parent.mkdir()
    onnx.save(graph := onnx.load(tmp_path / "plain.onnx"), file, save_as_external_data=True, location="weights")
    for part in list(file.parent.iterdir()):
        link(part, part.rename(tmp_path / f"blob of {part.name}"))
    plain = import_model(tmp_path / "plain.onnx", tmp_path / "plain", pictures=few, **HALVES)
    assert (import_model(file, tmp_path / "linked", pictures=few, **HALVES).embed(photos) == plain.embed(photos)).all()
    graph.graph.initializer[0].external_data[0].value = "../blob of weights"
    file.write_bytes(graph.SerializeToString())
    with pytest.raises(ModelError, match="outside its folder"):
        import_model(file, tmp_path / "outside", pictures=few, **HALVES)


def test_the_default_calibration_comes_from_the_given_pictures(pictures, few, tmp_path, caplog):
    linear_graph(graph := tmp_path / "theirs.onnx", ["N", 3, 12, 8])
    steel = {label: files[:3] for label, files in pictures("steel").items()}
    lone = [*(files[0] for files in few.values()), tmp_path / "absent.jpg"]
    model = import_model(graph, tmp_path / "steel", pictures=steel, **HALVES)
    vectors, labels = model.embed(file for files in steel.values() for file in files), np.arange(18) // 3
    different = model.head.unbounded((vectors @ vectors.T)[labels[:, None] < labels])
    calibration = model.manifest.calibration
    assert (calibration.pair_mean, calibration.pair_spread) == pytest.approx((different.mean(), different.std()), 1e-3)
    assert not caplog.text
    import_model(graph, tmp_path / "lone", pictures=lone, **HALVES)
    assert "absent.jpg" in caplog.text and "only 2 labels" in caplog.text
    with pytest.raises(InputError, match="at least 2 labels"):
        import_model(graph, tmp_path / "one", pictures=lone[-2:], **HALVES)
    gallery = Gallery(model=model)
    for label, files in few.items():
        gallery.add(label, files[0])
    assert gallery.recognize(files[0], closed_set=True).label == label


def test_the_command_works_without_pictures_and_says_what_that_costs(few, tmp_path, caplog):
    linear_graph(tmp_path / "theirs.onnx", ["N", 3, 12, 8])
    paths = ["import-model", str(tmp_path / "theirs.onnx"), "--out", str(tmp_path / "model")]
    options = "--size 12x8 --mean 1,2,3 --deviation 4 --output flat --json"
    done = CliRunner().invoke(build_app(), paths + options.split(), catch_exceptions=False)
    assert json.loads(done.stdout)["dimension"] == 288
    assert "--pictures" in caplog.text and "Left out" not in caplog.text
    with pytest.raises(InputError, match="a model folder already"):
        import_model(tmp_path / "model", tmp_path / "again", pictures=few)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("theirs.onnx", {}, "--mean and --deviation"),
        ("theirs.onnx", {"mean": 0.5}, "go together"),
        ("theirs.onnx", {"mean": (1, 2), "deviation": 1}, "one for each channel"),
        ("theirs.onnx", {"mean": 0, "deviation": 1}, "--pixel-range 1 or 255"),
        ("theirs.onnx", {"mean": 0, "deviation": 0}, "above 0"),
        ("theirs.onnx", HALVES | {"size": 9}, r"\(12, 8\)"),
        ("theirs.onnx", HALVES | {"size": 10**6}, "from 1 to 4096"),
        ("theirs.onnx", HALVES | {"output": "fc"}, r"flat \(Flatten\), vector \(MatMul\)"),
        ("flat.onnx", HALVES, "only pictures"),
        ("weights.pt", HALVES, "load the module in Python"),
        ("absent.onnx", HALVES, "does not exist"),
        (".", {}, "theirs.onnx"),
    ],
)
def test_what_is_missing_or_wrong_is_named(source, options, message, few, tmp_path):
    linear_graph(tmp_path / "theirs.onnx", ["N", 3, 12, 8])
    linear_graph(tmp_path / "flat.onnx", ["N", 5])
    torch.save({"weight": torch.ones(3)}, tmp_path / "weights.pt")
    with pytest.raises((InputError, ModelError), match=message):
        import_model(tmp_path / source, tmp_path / "model", pictures=few, **options)
