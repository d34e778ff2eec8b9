"""Finding's speed beside OWL-ViT in transformers, its cost in labels, and its memory."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from common import LOOKALIKE, machine, run_measured, seconds, target
from PIL import Image
from scenes import SETS, split

from lookalike import Gallery, Model, Region
from lookalike.core.settings import usable_cores
from lookalike.gallery import scenes
from lookalike.images import load_picture


def owl_vit() -> Callable[[Sequence[Path]], None]:
    """Its image-guided detection, with the queries made beforehand, as our examples are."""
    import torch
    from transformers import OwlViTForObjectDetection
    from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    torch.set_num_threads(usable_cores())
    network = OwlViTForObjectDetection.from_pretrained("google/owlvit-base-patch32").eval()
    queries, mean, spread = torch.randn(1, 5, 512), torch.tensor(OPENAI_CLIP_MEAN), torch.tensor(OPENAI_CLIP_STD)

    @torch.inference_mode()
    def detect(photos: Sequence[Path]) -> None:
        for photo in photos:
            content = bytearray(load_picture(photo).resize((768, 768), Image.Resampling.BICUBIC).tobytes())
            pixels = (torch.frombuffer(content, dtype=torch.uint8).view(1, 768, 768, 3) / 255 - mean) / spread
            grid = network.image_embedder(pixels.permute(0, 3, 1, 2))[0]
            network.class_predictor(grid.flatten(1, 2), queries)
            network.box_predictor(grid.flatten(1, 2), grid)

    return detect


def finding_seconds(gallery: Gallery, photos: Sequence[Path]) -> float:
    gallery.find_each([])  # prepares the examples
    scenes._remembered_scan.cache_clear()
    return seconds(lambda: list(gallery.find_each(photos)))


def against_owl_vit(model: Model, count: int) -> bool:
    detect, ours, theirs = owl_vit(), 0.0, 0.0
    for name in SETS:
        held_out, spare = split(name)
        gallery, photos = Gallery(model=model), [photo.path for photo in held_out[:count]]
        gallery.add_labelled({label: Region(p.path, box) for p in spare for label, box in p.boxes}.items())
        if name == SETS[0]:  # the first call of each is slow
            gallery.find(spare[0].path)
            detect([spare[0].path])
        own, peer = finding_seconds(gallery, photos), seconds(lambda photos=photos: detect(photos))
        print(f"{name:8} {count / own:5.2f} photos a second; OWL-ViT {count / peer:5.2f}", flush=True)
        ours, theirs = ours + own, theirs + peer
    return target("Photos a second over the four sets, against OWL-ViT", theirs / ours, at_least=1.5)


def with_many_labels(model: Model, count: int) -> bool:
    """Each box of a card or a packet stands for a label."""
    boxes = [Region(p.path, box) for name in ("snacks", "cards") for p in split(name)[1] for _, box in p.boxes]
    photos, times = [photo.path for photo in split("snacks")[0][: 2 * count]], []
    for labels in (5, 200):
        gallery = Gallery(model=model)
        gallery.add_labelled((str(number), box) for number, box in enumerate(boxes[:labels]))
        times.append(finding_seconds(gallery, photos))
    return target("Time with 200 labels, against 5", times[1] / times[0], at_most=1.5)


def on_a_large_photo() -> bool:
    """Six shelves side by side: things so small that the finest resolution is used."""
    shelves, side = split("shelves")[0][:6], 1828
    photo = Image.new("RGB", (3 * side, 2 * side))
    for number, shelf in enumerate(shelves):
        photo.paste(load_picture(shelf.path).resize((side, side)), (number % 3 * side, number // 3 * side))
    scale = side / load_picture(shelves[0].path).width
    with tempfile.TemporaryDirectory() as folder:
        photo.save(file := Path(folder, "large.jpg"), quality=90)
        with Gallery(location := Path(folder, "shelves.db")) as gallery:
            gallery.add("product", *(Region(file, [edge * scale for edge in box]) for _, box in shelves[0].boxes[::50]))
        wall, peak = run_measured([*LOOKALIKE, "find", location, file, "--annotated", Path(folder, "out")])
    print(f"A photo of 20 megapixels and {sum(len(shelf.boxes) for shelf in shelves)} things: {wall:.1f} s")
    return target("Peak memory for it, MB", peak, at_most=1000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=4, help="of each set")
    count, model = parser.parse_args().photos, Model.load(cache=False)
    print(machine())
    sys.exit(not all([against_owl_vit(model, count), with_many_labels(model, count), on_a_large_photo()]))
