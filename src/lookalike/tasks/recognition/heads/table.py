"""The heads, by the names that manifests give them."""

from lookalike.tasks.recognition.heads.adaptive import AdaptiveHead
from lookalike.tasks.recognition.heads.fixed import ContextualHead, CosineHead, EuclideanHead, NetworkHead
from lookalike.tasks.recognition.heads.head import Comparison, Head, Pooling

HEADS = {head.kind: head for head in (AdaptiveHead, CosineHead, EuclideanHead, NetworkHead, ContextualHead)}


def make_head(
    kind: str, pooling: Pooling = "prototype", temperature: float = 1.0, learned: Comparison | None = None
) -> Head:
    """Return a head of the table.

    Args:
        kind: Its name.
        pooling: Whether a label is its examples' mean, or attention over them.
        temperature: Divides scores under attention.
        learned: The trained comparison, for a kind that `needs_graph`.
    """
    return HEADS[kind](pooling, temperature, learned)
