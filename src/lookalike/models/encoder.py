"""What a `Model` needs of a network. A new family is a file with this protocol, and a line in `catalogue.CATALOGUE`."""

from collections.abc import Callable
from typing import Protocol

from lookalike.core.arrays import Vectors
from lookalike.models.manifest import Manifest
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.profile import Profile
from lookalike.models.runtime import Device, Session


class Encoder(Protocol):
    """Making one is quick: weights are fetched and opened only by its methods."""

    @property
    def manifest(self) -> Manifest: ...

    @property
    def profile(self) -> Profile: ...

    @property
    def fingerprint(self) -> str:
        """Equal for two encoders exactly when their vectors can be mixed."""

    @property
    def reference(self) -> str:
        """What `catalogue.find` takes to find it again."""

    def batch_size(self, device: Device) -> int: ...

    def open_vectors(self, device: Device) -> Session:
        """A graph from uint8 "pixels" `[N, *manifest.preprocessing.shape]` to a float "vector" `[N, dimension]`."""

    def open_patches(self, blocks: tuple[int, ...] | None, device: Device) -> PatchEncoder | None:
        """Local features at any size, if it has them."""

    def open_texts(self) -> Callable[[str], Vectors] | None:
        """If `profile.reads_names`: from a label's name to a vector `[dimension]`. Its product with a picture's vector
        is the cosine between the two, less that of a name that means nothing."""

    def open_head(self) -> Session | None:
        """A graph from "queries" and "references" to "scores", if the comparison was learned."""
