"""An inspection as a card: the part with its defects, beside its nearest good one."""

from lookalike.errors import PictureError
from lookalike.images import ImageSource
from lookalike.inspection.painting import defect_name, overlay_of
from lookalike.inspection.records import Inspection, Suspect
from lookalike.reports import thumbnail_uri
from lookalike.reports.sheet import Card, ExampleUris, Picture, Sheet

SIDE = 448


def inspection_sheet(false_alarm_rate: float) -> Sheet:
    guide = (
        "The worst parts come first. A typical good part scores about 1, and the threshold is set for "
        f"{100 * false_alarm_rate:g}% false alarms. Yellow is near that threshold, and red is far above it."
    )
    return Sheet("Inspected parts", guide, most=500)


def inspection_card(result: Inspection, name: str, image: ImageSource | None, example_uri: ExampleUris) -> Card:
    defects = [
        f"{defect_name(defect) or 'defect'} at {','.join(map(str, defect.box))}, score {defect.score:.2f}"
        for defect in result.defects
    ]
    good = result.nearest_good
    return Card(
        "passed" if result.passed else "failed",
        "good" if result.passed else "bad",
        facts=[f"score {result.score:.2f}, threshold {result.threshold:.2f}", *defects],
        picture=Picture(None if image is None else overlay_uri(result, image), name),
        neighbours=[Picture(example_uri(good.id), "Nearest good part", good.path or f"example {good.id}")],
        layout="pair",
    )


def overlay_uri(result: Inspection, image: ImageSource) -> str | None:
    try:
        return thumbnail_uri(overlay_of(result, image, SIDE), side=SIDE)
    except PictureError:
        return None


def warning_about(suspect: Suspect) -> str:
    name = suspect.example.path or f"Example {suspect.example.id}"
    return (
        f"{name} looks defective beside the other good pictures, at {','.join(map(str, suspect.box))} "
        f"(score {suspect.score:.2f}). If it is, remove it: it lets such defects pass. "
        "If it is a sound variant, add another like it."
    )
