"""A comparison that was learned in training, run from head.onnx."""

import numpy as np

from lookalike.core.arrays import Scores, Vectors
from lookalike.models.manifest import Manifest
from lookalike.models.runtime import Session
from lookalike.tasks.recognition.heads import HEADS

_NUMBERS_AT_ONCE = 2**21  # such heads expand every pair to a whole vector, or more


class LearnedHead:
    def __init__(self, session: Session, manifest: Manifest) -> None:
        self._session = session
        self._pairs_at_once = max(1, _NUMBERS_AT_ONCE // manifest.dimension)
        self._needs_all_references = HEADS[manifest.head].needs_all_examples

    def __call__(self, queries: Vectors, references: Vectors) -> Scores:
        scores = np.empty((len(queries), len(references)), np.float32)
        columns = len(references) if self._needs_all_references else min(len(references), self._pairs_at_once)
        rows = max(1, self._pairs_at_once // columns)
        for row in range(0, len(queries), rows):
            for column in range(0, len(references), columns):
                feed = {"queries": queries[row : row + rows], "references": references[column : column + columns]}
                scores[row : row + rows, column : column + columns] = self._session.run(["scores"], feed)[0]
        return scores
