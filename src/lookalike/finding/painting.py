"""Draw a scene's boxes and labels on its photo."""

from collections import Counter
from collections.abc import Mapping, Sequence

from PIL import Image

from lookalike.core.text import chance
from lookalike.finding.records import Scene, Thing
from lookalike.reports.painting import Key, Mark, label_colour, with_boxes, with_key

_MOST_IN_KEY = 12


def boxed(photo: Image.Image, scene: Scene, labels: Sequence[str]) -> Image.Image:
    """Return a copy of the upright photo, which may be of any size, with a box in its label's colour on each thing."""
    colours = {label: label_colour(labels.index(label)) for label in scene.counts}
    marks = [Mark(thing.box, colours.get(thing.label or "", "#555555"), caption(thing)) for thing in scene.things]
    return with_boxes(photo, marks, (0, 0, scene.width, scene.height))


def caption(thing: Thing) -> str:
    return f"{thing.label} {chance(thing.confidence)}" if thing.label else "unknown"


def painted(photo: Image.Image, scene: Scene, labels: Sequence[str]) -> Image.Image:
    """As `boxed`, with the counts written below."""
    return with_key(boxed(photo, scene, labels), counts_key(scene.counts, labels)[:_MOST_IN_KEY])


def counts_key(counts: Mapping[str, int], labels: Sequence[str]) -> Key:
    """Each label's colour and count, the commonest first."""
    return [(label_colour(labels.index(label)), f"{n:,} × {label}") for label, n in Counter(counts).most_common()]
