"""Is a part sound? Pass or fail from a few good pictures, with the place and the kind of each defect."""

from lookalike.inspection.folders import GOOD
from lookalike.inspection.inspector import Inspector
from lookalike.inspection.painting import heat_layer, mask_of, overlay_of
from lookalike.inspection.records import Defect, Inspection, Limit, Suspect
from lookalike.inspection.settings import Settings

__all__ = [
    "GOOD",
    "Defect",
    "Inspection",
    "Inspector",
    "Limit",
    "Settings",
    "Suspect",
    "heat_layer",
    "mask_of",
    "overlay_of",
]
