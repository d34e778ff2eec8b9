"""Heat maps of the parts that two pictures share, from a model's patch features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lookalike.core.arrays import unit
from lookalike.errors import InputError
from lookalike.gallery import Gallery
from lookalike.images import COPY_SIDE, ImageSource, load_picture
from lookalike.models import Model
from lookalike.reports import thumbnail_uri
from lookalike.reports.painting import map_layer, with_layer
from lookalike.reports.record import Record
from lookalike.reports.sheet import Card, Picture
from lookalike.results import Example

__all__ = ["Explanation", "explain"]

Map = NDArray[np.float32]

# The cosines at which a patch's best counterpart starts to count, and counts in full. They are fixed, and no map is
# stretched to its own range, so that two unrelated pictures stay dark. See `benchmarks/model_settings.py heat`.
_UNRELATED, _ALIKE = 0.45, 0.85
_CONTRAST = 1.5
# RGBA. Each is lighter than the last, so that a map can be read when printed in grey.
_RAMP = [(20, 24, 48, 175), (140, 41, 129, 175), (240, 96, 60, 175), (255, 226, 80, 175)]
_GAP = 8


@dataclass(frozen=True, eq=False)
class Explanation(Record):
    picture: Image.Image
    other: Image.Image
    heat: Map
    """`[rows, columns]` over the whole of `picture`: 0 for no counterpart or mere background, 1 for a close match."""
    other_heat: Map
    example: Example | None = None
    """The example that `other` is, if it came from a gallery."""

    def grids(self) -> dict[str, list[list[float]]]:
        """Both heat maps in their JSON form."""
        return {name: getattr(self, name).astype(float).round(3).tolist() for name in ("heat", "other_heat")}

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON form, which leaves out the two pictures."""
        return {"example": self.example and self.example.as_dict(), **self.grids()}

    def _repr_html_(self) -> str:
        captions = ("The picture", self.example.label if self.example else "The other")
        own, other = (
            Picture(thumbnail_uri(p, side=COPY_SIDE), c) for p, c in zip(self.overlays(), captions, strict=True)
        )
        return Card("The bright parts are shared", picture=own, neighbours=[other], layout="pair").html()

    def overlays(self) -> tuple[Image.Image, Image.Image]:
        """Each picture under its heat map."""
        return _overlay(self.picture, self.heat), _overlay(self.other, self.other_heat)

    def render(self) -> Image.Image:
        """The two pictures side by side, above their heat maps."""
        step = COPY_SIDE + _GAP
        sheet = Image.new("RGB", (2 * step - _GAP,) * 2, "white")
        for index, tile in enumerate([self.picture, self.other, *self.overlays()]):
            left, top = (COPY_SIDE - tile.width) // 2, (COPY_SIDE - tile.height) // 2
            sheet.paste(tile, (index % 2 * step + left, index // 2 * step + top))
        return sheet


def explain(
    image: ImageSource, against: Gallery | ImageSource, *, label: str | None = None, model: Model | None = None
) -> Explanation:
    """Show which parts of a picture match another picture, or a gallery's closest example.

    Args:
        image: The picture to be explained.
        against: A gallery, or a picture.
        label: With a gallery, take the closest example of this label instead of the best label.
        model: Whose patches are compared; by default the gallery's model, or the default one.
    """
    example = None
    if isinstance(against, Gallery):
        example, model = _closest_example(against, image, label), model or against.model
        against = picture_of(against, example.id)
    elif label is not None:
        raise InputError("A label can only be chosen from a gallery. Give a Gallery, or leave the label out.")
    model = model or Model.load()
    side = max(COPY_SIDE, model.manifest.preprocessing.decode_side)
    picture, other = (load_picture(source, at_least=side) for source in (image, against))
    return Explanation(_fitted(picture), _fitted(other), *_match(model.patches(picture), model.patches(other)), example)


def picture_of(gallery: Gallery, example_id: int) -> bytes:
    if copy := gallery.picture(example_id):
        return copy
    raise InputError(f"Example {example_id} was added as a vector, and has no picture. Add its picture instead.")


def _closest_example(gallery: Gallery, image: ImageSource, label: str | None) -> Example:
    if label is None:
        return gallery.recognize(image, top=1, closed_set=True).candidates[0].example
    examples = gallery.examples(label)
    return examples[gallery.model.head.compare(gallery.model.embed([image]), gallery.vectors(examples)).argmax()]


def _match(first: NDArray[np.float32], second: NDArray[np.float32]) -> tuple[Map, Map]:
    """A patch counts when it has a close counterpart and both stand out. Otherwise plain backgrounds would match."""
    first, second = unit(first), unit(second)
    cosines = first.reshape(-1, first.shape[-1]) @ second.reshape(-1, second.shape[-1]).T
    likeness = ((cosines - _UNRELATED) / (_ALIKE - _UNRELATED)).clip(0, 1)
    pairs = (likeness * np.sqrt(np.outer(_prominence(first), _prominence(second)))) ** _CONTRAST
    rows, columns = np.arange(len(pairs)), np.arange(pairs.shape[1])
    heat, other_heat = pairs[rows, cosines.argmax(1)], pairs[cosines.argmax(0), columns]
    return heat.reshape(first.shape[:2]), other_heat.reshape(second.shape[:2])


def _prominence(patches: NDArray[np.float32]) -> Map:
    """How far each patch is from the picture's border, which is taken for its background."""
    border = np.concatenate([patches[0], patches[-1], patches[1:-1, 0], patches[1:-1, -1]])
    distances = 1 - patches @ unit(np.median(border, axis=0))
    return (distances / max(float(np.quantile(distances, 0.9)), 1e-6)).clip(0, 1)


def _fitted(picture: Image.Image) -> Image.Image:
    scale = COPY_SIDE / max(picture.size)
    return picture.resize((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))


def _overlay(picture: Image.Image, heat: Map) -> Image.Image:
    return with_layer(ImageOps.autocontrast(ImageOps.grayscale(picture)), map_layer(heat, picture.size, _RAMP))
