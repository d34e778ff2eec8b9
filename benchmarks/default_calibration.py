"""Measure the catalogue's default calibrations, on the tuning pictures alone.

python benchmarks/default_calibration.py [MODEL...]
"""

import sys

from common import for_tuning

from lookalike import Model
from lookalike.models.catalogue import PRETRAINED
from lookalike.tasks.recognition import measure_defaults
from lookalike.tasks.recognition.heads import Examples

MOST_LABELS = 27


def main() -> None:
    for name in sys.argv[1:] or PRETRAINED:
        model, sets = Model.load(name), []
        for pictures in (for_tuning(source, 14) for source in ("steel", "blood", "grocery", "objects")):
            labels = list(pictures)[:: -(-len(pictures) // MOST_LABELS)]
            vectors = model.embed(file for label in labels for file in pictures[label])
            sets.append(Examples.group(vectors, [label for label in labels for _ in pictures[label]]))
        print(name, measure_defaults(model.head, sets), flush=True)


if __name__ == "__main__":
    main()
