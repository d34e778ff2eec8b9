"""What recognition needs of a head. A new one is a file with these protocols, and a line in `table.HEADS`."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias

from lookalike.core.arrays import Scores, Vectors
from lookalike.tasks.recognition.heads.examples import Examples

Comparison: TypeAlias = Callable[[Vectors, Vectors], Scores]  # [Q, D] and [R, D] to [Q, R]
Pooling: TypeAlias = Literal["prototype", "attention"]


class Scorer(Protocol):
    """A head fitted to examples."""

    @property
    def examples(self) -> Examples: ...

    def scores(self, queries: Vectors) -> Scores:
        """Take `[Q, D]` and return `[Q, L]`. No row depends on another."""

    def for_examples(self, examples: Examples) -> "Scorer":
        """Score other labels, with nothing fitted again."""

    def refined(self, pile: Vectors, weight: float) -> "Scorer":
        """Learn more of each label from unlabelled pictures. `weight`, up to 1, is how far to trust them."""

    def arrays(self) -> dict[str, Any]:
        """Return what was slow to fit, for `Head.restore`."""


class Head(Protocol):
    """How a model's vectors are compared, in pairs and against labels."""

    @property
    def kind(self) -> str:
        """Its name in `table.HEADS`, and in a model's manifest."""

    @property
    def pooling(self) -> Pooling: ...

    @property
    def learned(self) -> Comparison | None:
        """The comparison, if it is a trained network: slow, and perhaps not symmetric."""

    @property
    def is_fitted(self) -> bool:
        """Whether it learns from a gallery, so that each label's scores depend on the other labels."""

    def compare(self, queries: Vectors, others: Vectors) -> Scores:
        """Score every pair: `[Q, D]` and `[R, D]` give `[Q, R]`."""

    def fit(
        self,
        examples: Examples,
        *,
        like: Scorer | None = None,
        pile: Vectors | None = None,
        augmented: Examples | None = None,
    ) -> Scorer:
        """Return what scores queries against these labels.

        Args:
            examples: What is enrolled.
            like: A fit on a superset of the labels, whose scale the scores should share.
            pile: Unlabelled pictures from the queries' source, which a fitted head may learn from.
            augmented: Altered copies of examples, under their labels, likewise.
        """

    def restore(self, examples: Examples, arrays: dict[str, Any]) -> Scorer:
        """Return the scorer whose `arrays` these are, without fitting."""

    def unbounded(self, scores: Scores) -> Scores:
        """Stretch scores over the whole number line, where their tails can be modelled. Order is kept."""
