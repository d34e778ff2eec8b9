"""Everything that can be chosen about a training run, and the defaults that suit the data. Needs no PyTorch."""

import math
from dataclasses import dataclass, fields, replace
from typing import Literal, Self

from lookalike.errors import InputError
from lookalike.train.options import Options, option

MethodName = Literal["siamese", "contrastive", "triplet", "matching", "prototypical", "relation"]
EncoderName = Literal["auto", "fast", "deep", "conv4", "koch", "dinov2", "strokes"]
Kind = Literal["auto", "drawings", "signatures", "photos"]
Optimiser = Literal["auto", "muon", "adam", "sgd"]
Pairs = Literal["all", "balanced"]
Mining = Literal["semi-hard", "hard", "random"]
Precision = Literal["auto", "bf16", "fp16", "fp32"]

DEFAULT_MINUTES = 10.0
SIGNATURE_ASPECT = 2.5
"""The width over the height of the frame that signatures are fitted into."""
MOST_PICTURES_IN_A_BATCH = 4096
_SMALL_ENCODERS = ("fast", "deep", "conv4")


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """The options of `train`, in Python and on the command line. "auto" and None are filled in by `suited_to`."""

    minutes: float | None = option(None, "Budget", "Training time; 10 unless --epochs is given.", limits=(1e-3, 1e6))
    epochs: float | None = option(None, "Budget", "Passes over the pictures. Repeats exactly.", limits=(1e-3, 1e6))
    patience: int = option(10, "Budget", "Stop after this many clearly worse checks; 0 never.", limits=(0, 1000))

    kind: Kind = option("auto", "Data", "Drawings and signatures are centred and scaled by their ink.")
    size: int | None = option(None, "Data", "The height of what the encoder sees, in pixels.", limits=(16, 1024))
    validation: float = option(0.1, "Data", "The share of classes that choose the checkpoint.", limits=(0, 0.9))
    test: float = option(0.0, "Data", "The share of classes kept for one last measurement.", limits=(0, 0.9))
    augment: float = option(1.0, "Data", "The strength of each picture's distortion; 0 for none.", limits=(0, 3))
    restyle: float = option(0.0, "Data", "The strength of distortions that make new classes.", limits=(0, 2))
    turns: int | None = option(None, "Data", "Orientations as new classes: 4 rotate, 8 also mirror.", limits=(1, 8))
    views: int | None = option(None, "Data", "Orientations in which the model embeds a picture.", limits=(1, 8))
    seed: int = option(0, "Data", "Decides the split, the first weights and the batches.", limits=(0, 2**32 - 1))

    method: MethodName = option("prototypical", "Method", "How pictures are compared.")
    encoder: EncoderName = option("auto", "Method", "auto: fast, strokes or dinov2, by --kind.")
    ways: int | None = option(None, "Method", "Classes in a batch.", limits=(2, 1024))
    shots: int = option(1, "Method", "Examples of each class in a batch.", limits=(1, 64))
    queries: int = option(2, "Method", "Further pictures of each class in a batch.", limits=(1, 64))
    pairs: Pairs = option("all", "Method", "every pair, or independent ones.", only_for="siamese, contrastive")
    distance: Literal["l1", "l2"] = option("l1", "Method", "the weighted distance.", only_for="siamese")
    unshared: bool = option(False, "Method", "a network for each branch.", only_for="siamese")
    margin: float | None = option(None, "Method", "the margin.", limits=(1e-6, 4), only_for="contrastive, triplet")
    mining: Mining = option("semi-hard", "Method", "which negative is taken.", only_for="triplet")
    full_context: bool = option(False, "Method", "add the LSTMs.", only_for="matching")
    as_published: bool = option(False, "Method", "none of our improvements.", only_for="siamese, matching")

    optimiser: Optimiser = option("auto", "Optimiser", "auto: muon, or adam for a pretrained encoder.")
    learning_rate: float | None = option(None, "Optimiser", "The peak rate.", limits=(1e-12, math.inf))
    weight_decay: float | None = option(None, "Optimiser", "The L2 penalty.", limits=(0, 10))
    precision: Precision = option("auto", "Optimiser", "auto: 16 bits where they are faster.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in fields(self):
            methods = field.metadata["only_for"]
            if methods and self.method not in methods.split(", ") and getattr(self, field.name) != field.default:
                raise InputError(f"{field.name} is an option of {methods.replace(',', ' and')}, not of {self.method}.")
        if self.as_published and (self.unshared or self.distance != "l1" or self.restyle):
            raise InputError("unshared, distance and restyle depart from the papers. Leave them or as_published out.")
        if (self.ways or 0) * (self.shots + self.queries) > MOST_PICTURES_IN_A_BATCH:
            raise InputError(f"ways × (shots + queries) is past the limit of {MOST_PICTURES_IN_A_BATCH} pictures.")
        if self.views and self.turns and self.views > self.turns:
            raise InputError(f"views ({self.views}) cannot exceed the {self.turns} turns that the model trains on.")
        if self.encoder == "koch" and self.size not in (None, 105):
            raise InputError("The koch encoder takes 105 × 105 pictures. Leave out size, or choose another encoder.")

    @property
    def frame(self) -> tuple[int, int]:
        """The (height, width) that the encoder sees. Quarter turns and some encoders need a square."""
        assert self.size, "the settings must be suited to the data first"
        is_wide = self.kind == "signatures" and self.turns == 1 and self.encoder not in ("koch", "dinov2")
        return self.size, round(self.size * SIGNATURE_ASPECT) if is_wide else self.size

    def suited_to(self, kind: Kind, *, own_encoder: bool = False) -> Self:
        """Fill in what was left open. The user's own encoder keeps the name "auto"."""
        encoder = self.encoder if self.encoder != "auto" or own_encoder else self._usual_encoder(kind)
        if encoder == "strokes" and kind != "signatures":
            raise InputError("The strokes encoder is for writing on paper. Add --kind signatures, or choose another.")
        drawings, small = kind == "drawings", encoder in _SMALL_ENCODERS
        sizes = {"koch": 105, "dinov2": 168, "strokes": 144, "conv4": 28 if drawings else 84}
        size = self.size or sizes.get(encoder, 40 if drawings else 64)
        if encoder == "dinov2" and size % 14:
            raise InputError(f"DINOv2 needs a size that is a multiple of 14, such as 168 or 224; got {size}.")
        optimiser = self.optimiser if self.optimiser != "auto" else self._usual_optimiser(encoder)
        decay = 5e-4 if optimiser == "sgd" else 0.0 if self.as_published else 0.05
        turns = self.turns or (8 if drawings and not self.as_published else self.views or 1)
        cheap_views = small and not (self.method == "relation" or self.full_context or self.as_published)
        return replace(
            self,
            kind=kind,
            encoder=encoder,
            size=size,
            minutes=self.minutes or (None if self.epochs else DEFAULT_MINUTES),
            optimiser=optimiser,
            learning_rate=self.learning_rate or self._usual_rate(optimiser, encoder),
            weight_decay=decay if self.weight_decay is None else self.weight_decay,
            ways=self.ways or (8 if kind == "signatures" else 16 if encoder in ("koch", "dinov2") else 48),
            pairs="balanced" if self.as_published and self.method == "siamese" else self.pairs,
            turns=turns,
            views=self.views or (turns if cheap_views else 1),
        )

    def _usual_encoder(self, kind: Kind) -> EncoderName:
        if self.as_published:
            return "koch" if self.method == "siamese" else "conv4"
        return "fast" if kind == "drawings" else "strokes" if kind == "signatures" else "dinov2"

    def _usual_optimiser(self, encoder: EncoderName) -> Optimiser:
        if self.as_published:
            return "sgd" if encoder == "koch" else "adam"
        return "muon" if encoder in (*_SMALL_ENCODERS, "koch") else "adam"

    def _usual_rate(self, optimiser: Optimiser, encoder: EncoderName) -> float:
        if self.as_published and optimiser == "adam":
            return 1e-3
        if self.as_published and optimiser == "sgd" and encoder == "koch":
            return 2e-3  # at 0.01 it falls to chance once the momentum has risen
        small = encoder in (*_SMALL_ENCODERS, "strokes")
        rate = {"muon": 0.02, "adam": 3e-3 if small else 3e-4, "sgd": 0.03 if small else 0.01}[optimiser]
        return rate / 10 if encoder == "dinov2" else rate
