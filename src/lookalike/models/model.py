"""A model: pictures in, vectors out."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from lookalike.core.arrays import Vectors
from lookalike.core.cache import Cache
from lookalike.core.settings import usable_cores
from lookalike.errors import InputError, ModelError, PictureError
from lookalike.images import ImageSource, as_many, load_picture, snapshot
from lookalike.models import catalogue
from lookalike.models.detector import Detection
from lookalike.models.encoder import Encoder
from lookalike.models.heads import Head
from lookalike.models.manifest import Manifest
from lookalike.models.patch_encoder import PatchEncoder
from lookalike.models.pipeline import Embedded, Pipeline
from lookalike.models.runtime import Device, Session, check_device
from lookalike.models.workers import Result, ordered_map


class Model:
    """An encoder with its preprocessing, head and default calibration. Get one with `Model.load`."""

    def __init__(self, encoder: Encoder, *, device: Device, cache: bool, threads: int) -> None:
        self._encoder, self._device, self._is_cached = encoder, device, cache
        self._session: Session | None = None
        self._encode_text: Callable[[str], Vectors] | None = None
        self._patch_encoders: dict[tuple[int, ...] | None, PatchEncoder] = {}
        self._opening = threading.Lock()
        self.manifest: Manifest = encoder.manifest
        self.profile = encoder.profile
        self.head = Head(self.manifest.head, self.manifest.pooling, self.manifest.temperature, encoder.open_head())
        cache = cache and not self.manifest.biometric  # erasing a person could not reach the cache
        vectors = Cache("vectors", (encoder.fingerprint, device), enabled=cache)
        self.cache = Cache("features", (encoder.fingerprint, device), enabled=cache)
        """For what tasks derive from this model, such as patches and fitted states. Its users choose the keys."""
        batch_size, detector = encoder.batch_size(device), self.profile.detector
        self._pipeline = Pipeline(self.manifest.preprocessing, self._encode, vectors, batch_size, threads, detector)

    @classmethod
    def load(
        cls,
        name: str | os.PathLike[str] | None = None,
        *,
        device: Device = "cpu",
        cache: bool = True,
        threads: int | None = None,
    ) -> "Model":
        """Load the default model, a catalogue model by name, or a model folder.

        Args:
            name: A catalogue name, which wins over a folder of that name, or a folder. None is the default.
            device: "cuda" needs the package onnxruntime-gpu.
            cache: False neither reads nor writes cached vectors.
            threads: How many pictures are worked on at once; by default one for each core.
        """
        check_device(device)
        if threads is not None and threads < 1:
            raise InputError(f"threads is {threads}; it must be at least 1.")
        return cls(catalogue.find(name), device=device, cache=cache, threads=threads or usable_cores())

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def dimension(self) -> int:
        return self.manifest.dimension

    @property
    def fingerprint(self) -> str:
        """Equal for two models exactly when their vectors can be mixed."""
        return self._encoder.fingerprint

    @property
    def reference(self) -> str:
        """What `Model.load` takes to find this model again: its catalogue name or its absolute folder."""
        return self._encoder.reference

    @property
    def device(self) -> Device:
        return self._device

    @property
    def threads(self) -> int:
        return self._pipeline.threads

    @property
    def graph_file(self) -> Path:
        """The ONNX file that gives the vectors."""
        return self._vector_graph().graph

    def embed(self, images: Iterable[ImageSource]) -> Vectors:
        """Return float32 `[N, D]`. Raises `PictureError` at the first picture that cannot be read.

        Args:
            images: Any pictures. Regions of one picture that follow each other share its decoding.
        """
        vectors = []
        for outcome in self.embed_each(images):
            if isinstance(outcome, PictureError):
                raise outcome
            vectors.append(outcome.vector)
        return np.array(vectors, np.float32).reshape(-1, self.dimension)

    def embed_each(
        self, images: Iterable[ImageSource], *, copies: bool = False, live: bool = False
    ) -> Iterator[Embedded | PictureError]:
        """Yield a record or an error for each picture, in order, in constant memory.

        Args:
            images: Any pictures, read as they are needed.
            copies: Whether each record also holds a small encoded copy of its picture.
            live: For a stream that pauses. `images` is read on another thread, so no record waits for the next.
        """
        return self._pipeline.run(as_many(images), copies, live)

    def embed_subjects(self, image: ImageSource) -> tuple[list[Detection], Vectors]:
        """Return every face in a picture, and their vectors `[N, D]`. A model with no detector finds none.

        Args:
            image: It is searched at its full size.
        """
        found = self.profile.detector.detect(load_picture(image)) if self.profile.detector else []
        vectors = [self._encode(subject.pixels[None]) for subject in found]
        return found, np.array(vectors, np.float32).reshape(-1, self.dimension)

    def embed_names(self, names: Iterable[str]) -> Vectors:
        """Return float32 `[N, D]`, whose products with pictures' vectors say how well each name describes them.

        A code gives about 0, and a fitting name 0.07 or more.

        Args:
            names: Labels' names or descriptions. They are encoded on this machine.
        """

        def encode(name: str) -> Vectors:
            with self._opening:
                self._encode_text = self._encode_text or self._encoder.open_texts()
            if self._encode_text is None:
                raise ModelError(f'The model "{self.name}" reads no text. Use {catalogue.DEFAULT}.')
            return self._encode_text(name)

        def remembered(name: str) -> Vectors:
            return self.cache.remember(("text", name), np.ndarray, partial(encode, name))

        return np.array(list(ordered_map(remembered, names, self.threads)), np.float32).reshape(-1, self.dimension)

    def patches(self, image: ImageSource) -> NDArray[np.float32]:
        """Return one picture's local features as `[rows, columns, width]`, covering all of it.

        Args:
            image: It is stretched to the model's own size. `patch_encoder` takes other sizes.
        """
        if "patches" not in (output.name for output in self._vector_graph().get_outputs()):
            self._refuse_patches()
        preprocessing = replace(self.manifest.preprocessing, crop_from=None)
        pixels = preprocessing.apply(load_picture(image, at_least=preprocessing.decode_side))
        return self._vector_graph().run(["patches"], {"pixels": pixels[None]})[0][0]

    def patch_encoder(self, blocks: Sequence[int] | None = None) -> PatchEncoder:
        """Return what gives this model's local features, at any size. Raises `ModelError` if it has none.

        Args:
            blocks: The DINOv2 blocks whose outputs are joined, counted from 1. Later blocks are not run.
                Other models have one layer of patches, and give that.
        """
        key = tuple(blocks) if blocks else None
        with self._opening:
            if key not in self._patch_encoders:
                self._patch_encoders[key] = self._encoder.open_patches(key, self._device) or self._refuse_patches()
            return self._patch_encoders[key]

    def map(self, function: Callable[[Any], Result], images: Iterable[Any], *, live: bool = False) -> Iterator[Result]:
        """Yield `function(image)` for each image, in order and in constant memory, on this model's threads.

        Args:
            function: An exception that it raises comes out at that image's turn, and ends the stream.
            images: Pictures or anything else. A picture in memory is copied, so its owner may reuse it.
            live: For a stream that pauses. `images` is read on another thread, so no result waits for the next.
        """
        return ordered_map(function, map(snapshot, as_many(images)), self.threads, live=live)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's reference, and neither its weights nor its sessions."""
        return partial(Model.load, device=self.device, cache=self._is_cached, threads=self.threads), (self.reference,)

    def __repr__(self) -> str:
        return f"<Model {self.reference!r}>"

    def _refuse_patches(self) -> NoReturn:
        raise ModelError(
            f'The model "{self.name}" gives no patch features, which this job needs.\n'
            f"Use {catalogue.LIGHT}, or import a network that gives a feature map at any size of picture.",
            code="no_patches",
        )

    def _encode(self, pixels: NDArray[np.uint8]) -> Vectors:
        vectors = self._vector_graph().run(["vector"], {"pixels": pixels})[0]
        if vectors.shape != (len(pixels), self.dimension) or not np.isfinite(vectors).all():
            raise ModelError(f'The model "{self.name}" gives vectors that do not fit its manifest. Export it again.')
        return vectors

    def _vector_graph(self) -> Session:
        """Opened on first need, so that work on stored or cached vectors never waits for it."""
        with self._opening:
            if self._session is None:
                self._session = self._encoder.open_vectors(self._device)
            return self._session
