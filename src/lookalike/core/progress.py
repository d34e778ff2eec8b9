"""Telling a caller how far a long job has come."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Progress: TypeAlias = Callable[[int, int], None]  # how many are done, and of how many


def tracked(items: Iterable[T], total: int, progress: Progress | None) -> Iterator[T]:
    """Yield the items, and count each as done when the next is asked for."""
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(done, total)
