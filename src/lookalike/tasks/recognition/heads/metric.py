"""A distance fitted in closed form: shrinkage LDA that also works from one example a label."""

from dataclasses import dataclass

import numpy as np

from lookalike.core.arrays import Vectors
from lookalike.tasks.recognition.heads.examples import Examples
from lookalike.tasks.recognition.heads.pile import Pile

MOST_ROWS = 2048  # more changes little, and would make each refit slow
_FULL_WEIGHT_EXAMPLES = 32  # a larger label counts as this many
# Differences between labels are damped a little too: the few strongest are mostly lighting and background.
_BETWEEN_WEIGHT = 0.05
_WITHIN_SHRINKAGE = 0.2
_BETWEEN_SHRINKAGE = 1.0
# Variation that is guessed from unlabelled pictures is trusted less.
_PILE_WEIGHT = 0.3
_PILE_SHRINKAGE = 1.0


@dataclass(frozen=True)
class Metric:
    """The inner product `a · (b - Bᵀ B b)` about a centre. It damps the directions in which one label varies."""

    centre: Vectors
    damping: Vectors
    """B: `[R, D]`, with R no larger than the number of examples or D."""

    @classmethod
    def fit(cls, examples: Examples, centre: Vectors, pile: Pile | None) -> "Metric":
        sample = examples.sample(MOST_ROWS)
        counts = sample.counts[sample.labels]
        weights = np.sqrt(np.minimum(1, _FULL_WEIGHT_EXAMPLES / counts), dtype=np.float32)[:, None]
        means = sample.means[sample.labels]
        within = (sample.vectors - means) * weights
        between = (means - examples.means.mean(0)) * weights * _BETWEEN_WEIGHT**0.5
        # Labels with one example say nothing about variation, so they must not dilute the first term.
        shrinkage = _WITHIN_SHRINKAGE * (within**2).sum() / max(1, (weights[counts > 1] ** 2).sum())
        shrinkage += _BETWEEN_SHRINKAGE * (between**2).sum() / (weights**2).sum()
        scatter = within + between
        if pile:
            guessed = pile.variation + (pile.vectors - pile.vectors.mean(0)) * _BETWEEN_WEIGHT**0.5
            guessed *= _PILE_WEIGHT**0.5
            shrinkage += _PILE_SHRINKAGE * (guessed**2).sum(1).mean()
            scatter = np.vstack([scatter, guessed])
        return cls(centre, _damping(scatter, float(shrinkage) + 1e-7))

    def damped(self, centred: Vectors) -> Vectors:
        return centred - (centred @ self.damping.T) @ self.damping

    def squared_lengths(self, centred: Vectors) -> Vectors:
        return np.maximum((centred**2).sum(1) - ((centred @ self.damping.T) ** 2).sum(1), 0)


def _damping(scatter: Vectors, shrinkage: float) -> Vectors:
    """Return B such that `I - Bᵀ B = λ (Aᵀ A + λ I)⁻¹` for the rows A, by Woodbury's identity."""
    rows = scatter.astype(float)
    if len(rows) > rows.shape[1]:
        rows = np.linalg.cholesky(_plus_identity(rows.T @ rows, 1e-6 * shrinkage)).T
    return _solve_lower(np.linalg.cholesky(_plus_identity(rows @ rows.T, shrinkage)), rows).astype(np.float32)


def _plus_identity(matrix: np.ndarray, scale: float) -> np.ndarray:
    matrix[np.diag_indices_from(matrix)] += scale
    return matrix


def _solve_lower(triangle: np.ndarray, right: np.ndarray) -> np.ndarray:
    # SciPy has a triangular solver, but importing it costs more than a small gallery's whole fit.
    return np.linalg.inv(triangle) @ right
