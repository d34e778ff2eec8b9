"""A memory bank of good patches. A search reads a fixed number of its views, however many it holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Indices, Vectors, best_first
from lookalike.core.whitening import Whitening
from lookalike.models.profile import PatchProfile
from lookalike.models.tiling import windows
from lookalike.tasks.inspection.parts import Grid, split

ALIKE, EXPLAINING = 4, 2  # views read because they resemble the query, and because they hold its oddest patches
PROBES, ODDEST = 64, 8  # the query's patches that choose each of those
SKETCH_STEP = 8  # a sketch keeps one in so many of a whitened texture's coordinates
TEXTURE_SHARE = 0.25  # of the colour's weight, since distances between textures are about this much smaller
FAR = 1e4  # the squared length of padding, so that nothing matches it
_MOST_FITTED = 12_000  # patches behind a whitening


@dataclass(frozen=True, eq=False)
class Match:
    """A query's `N` patches against the views that were read."""

    distances: Vectors
    """`[N]`: the geometric mean of the squared distances to the nearest texture and to the nearest meaning."""
    residuals: Vectors
    """`[N, width]`: each whitened texture less its nearest, which says in what way it differs."""
    textures: Vectors
    """`[N, width]`, whitened."""
    view: int
    """The one view that fits best."""
    pairs: Vectors
    """`[N, its patches]`: the squares of the distances to each patch of that view."""


@dataclass(frozen=True, eq=False)
class Bank:
    """A view is a good picture, a turned copy of one, or a tile of a large one. Each is padded to `M` patches."""

    patches: Grid
    """`[views, M, 2 * width + 2]`."""
    shapes: Indices
    """`[views, 2]`: rows and columns."""
    owners: Indices
    """`[views]`: the number of each one's picture."""
    colour_weight: float
    """What a squared difference in chroma adds to the squared distances."""
    centre: Vectors
    whitening: Vectors
    """`[width, width]`, symmetric, for textures less the `centre`."""
    lengths: Vectors
    """`[views, M]`: the whitened textures' squared lengths."""
    sketches: Vectors
    """`[views, M, width / SKETCH_STEP + 2]`: some whitened coordinates, then 1 and their squared length."""

    @classmethod
    def fit(cls, grids: Sequence[Grid], owners: Sequence[int], profile: PatchProfile) -> Self:
        views = [(o, grid[window]) for o, grid in zip(owners, grids, strict=True) for window in windows(grid.shape[:2])]
        shapes = np.array([view.shape[:2] for _, view in views])
        patches = np.zeros((len(views), shapes.prod(1).max(), grids[0].shape[2]), np.float16)
        for padded, (_, view) in zip(patches, views, strict=True):
            padded[: math.prod(view.shape[:2])] = view.reshape(-1, view.shape[2])
        metric = _metric(patches, shapes, np.ones(len(views), bool), profile.shrinkage)
        return cls(patches, shapes, np.array([owner for owner, _ in views]), profile.colour_weight, *metric)

    def without(self, left_out: NDArray[np.bool_], shrinkage: float) -> Self:
        """The bank as if these views had not shaped its whitening, which would make them look too normal."""
        centre, whitening, lengths, sketches = _metric(self.patches, self.shapes, ~left_out, shrinkage)
        return replace(self, centre=centre, whitening=whitening, lengths=lengths, sketches=sketches)

    def search(self, grid: Grid, excluded: int = -1) -> Match:
        """Match one tile against the views that suit it best.

        Args:
            grid: Of no more patches than a tile has.
            excluded: An owner whose views are passed over.
        """
        textures, meanings, chromas = split(grid)
        textures, allowed = (textures - self.centre) @ self.whitening, np.flatnonzero(self.owners != excluded)
        # Multiplied by the whitening once more, so that the bank's own textures need not be whitened.
        asked = _asking(textures @ self.whitening, _squared(textures)), _asking(meanings), _asking(chromas)
        probes = np.linspace(0, len(textures) - 1, PROBES).astype(int)
        views = allowed[best_first(-self._estimates(textures[probes])[allowed].sum(1), ALIKE)]
        squares = [self._squares(*asked, view) for view in views]
        least = [[each.min(1) for each in pair] for pair in squares]
        if len(others := np.setdiff1d(allowed, views)):
            # A harmless mark may be known from a picture that is otherwise unlike this one.
            estimates = self._estimates(textures[best_first(np.min(least, axis=0)[0], ODDEST)])
            gains = (estimates[views].min(0) - estimates[others]).clip(0).sum(1)
            views = np.hstack([views, others[best_first(gains, EXPLAINING)]])
            squares += [self._squares(*asked, view) for view in views[ALIKE:]]
            least += [[each.min(1) for each in pair] for pair in squares[ALIKE:]]
        nearest = np.maximum(least, 0)  # [views, texture and meaning, N]
        best, source = np.sqrt(nearest.prod(1)).sum(1).argmin(), nearest[:, 0].argmin(0)
        partners = np.choose(source, [by_texture.argmin(1) for by_texture, _ in squares])
        residuals = textures - (split(self.patches[views[source], partners])[0] - self.centre) @ self.whitening
        return Match(
            np.sqrt(nearest.min(0).prod(0)), residuals, textures, int(views[best]), np.multiply(*squares[best])
        )

    def _estimates(self, textures: Vectors) -> Vectors:
        """`[views, textures]`: the squared distance to each view's nearest patch, by their sketches alone."""
        return (self.sketches @ _asking(textures[:, ::SKETCH_STEP]).T).min(1)

    def _squares(self, textures: Vectors, meanings: Vectors, chromas: Vectors, view: int) -> tuple[Vectors, Vectors]:
        """Squared distances `[N, the view's patches]`, by texture and by meaning. Each includes that of colour."""
        count = self.shapes[view].prod()
        own_textures, own_meanings, own_chromas = split(self.patches[view, :count])
        colours, own_colours = self.colour_weight * chromas, _answering(own_chromas)
        own_textures = np.hstack([_answering(own_textures - self.centre, self.lengths[view, :count]), own_colours])
        by_texture = np.hstack([textures, TEXTURE_SHARE * colours]) @ own_textures.T
        return by_texture, np.hstack([meanings, colours]) @ np.hstack([_answering(own_meanings), own_colours]).T


def _metric(
    patches: Grid, shapes: Indices, fitted: NDArray[np.bool_], shrinkage: float
) -> tuple[Vectors, Vectors, Vectors, Vectors]:
    """A bank's last four fields, with a whitening that is fitted to some of its views."""
    is_real = np.arange(patches.shape[1]) < shapes.prod(1)[:, None]
    chosen = np.argwhere(is_real & fitted[:, None])
    sample = split(patches[tuple(np.random.default_rng(0).permutation(chosen)[:_MOST_FITTED].T)])[0]
    centre = sample.mean(0)
    # In units of the good patches' own variance, so that distances compare across parts and encoders.
    scale = (shrinkage * max(sample.var(0).sum(), 1e-3)) ** -0.5
    whitening = np.float32(scale) * Whitening.fit(sample - centre, centre, shrinkage).matrix()
    lengths, sketches = [], []
    for view, real in zip(patches, is_real, strict=True):
        textures = (split(view)[0] - centre) @ whitening
        sketch = textures[:, ::SKETCH_STEP]
        lengths.append(np.where(real, _squared(textures), FAR))
        sketches.append(_answering(sketch, np.where(real, _squared(sketch), FAR)))
    return centre, whitening, np.array(lengths), np.array(sketches)


def _squared(vectors: Vectors) -> Vectors:
    return np.einsum("ij,ij->i", vectors, vectors)


def _asking(vectors: Vectors, squares: Vectors | None = None) -> Vectors:
    """Extend vectors so that their products with those of `_answering` are squared distances."""
    return np.c_[-2 * vectors, _squared(vectors) if squares is None else squares, np.ones(len(vectors), np.float32)]


def _answering(vectors: Vectors, squares: Vectors | None = None) -> Vectors:
    return np.c_[vectors, np.ones(len(vectors), np.float32), _squared(vectors) if squares is None else squares]
