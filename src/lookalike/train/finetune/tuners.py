"""Two ways to learn from examples: the head alone on stored vectors, or the encoder with it."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lookalike.errors import ModelError
from lookalike.train.finetune import stand_ins
from lookalike.train.finetune.classifier import Classifier
from lookalike.train.finetune.encoder import Encoder
from lookalike.train.finetune.material import Material
from lookalike.train.finetune.projection import emphasis, whitening
from lookalike.train.finetune.settings import Settings
from lookalike.train.finetune.views import random_views, whole
from lookalike.train.hardware import Hardware

BATCH = 12
_RANK = 16
_LAST_BLOCKS = 4
_CLASSIFIER_RATE = 1e-3
_WARM_UP = 0.1
_VIEWS_KEPT = 4  # of each example: the latest, since the encoder moves on
_HEAD_STEPS, _HEAD_BATCH = 100, 64
_HEAD_VIEWS = 1200  # in all, where that gives each example from 1 to 8


@dataclass(frozen=True)
class Fit:
    vectors: Tensor
    """Of every example, from the encoder as it then stood."""
    projection: Tensor

    @property
    def projected(self) -> Tensor:
        return F.normalize(self.vectors @ self.projection)


class Tuner:
    """`fit` may be called twice: on some of the examples for the check, and then on all."""

    def __init__(
        self, encoder: Encoder, material: Material, settings: Settings, hardware: Hardware, tick: Callable[[int], None]
    ) -> None:
        self.encoder, self.settings, self.hardware, self.tick = encoder.to(hardware.device), settings, hardware, tick
        self.pixels, self.labels = torch.from_numpy(material.pixels), torch.from_numpy(material.labels)
        self.pool = torch.from_numpy(material.unlabelled)
        self.generator = torch.Generator().manual_seed(settings.seed)
        self.steps = 0

    @cached_property
    def pretrained(self) -> Tensor:
        return self.embed(self.pixels)

    def work(self, fits: int) -> int:
        """How many pictures will pass through the encoder."""
        raise NotImplementedError

    def fit(self, rows: Tensor, budget_share: float) -> Fit:
        """Learn from these examples, in which one that is listed twice is seen twice as often."""
        raise NotImplementedError

    @torch.no_grad()
    def embed(self, pixels: Tensor, *, as_views: bool = False) -> Tensor:
        batches = [self.encode(batch, as_views) for batch in pixels.split(BATCH) if len(batch)]
        return torch.cat(batches) if batches else self.pretrained[:0]

    def encode(self, pixels: Tensor, as_views: bool) -> Tensor:
        settings, device, half_type = self.settings, self.hardware.device, self.hardware.half_type
        if as_views and settings.augment:
            pictures = random_views(pixels.to(device), settings.augment, settings.upright, self.generator)
        else:
            pictures = whole(pixels.to(device), self.encoder.recipe.size)
        with torch.autocast(device.type, half_type, enabled=half_type is not None):
            vectors = self.encoder(pictures).cpu()
        if not vectors.isfinite().all():
            raise ModelError("Fine-tuning diverged, and no model was written. Try a lower learning rate.")
        self.tick(len(pixels))
        return vectors

    def whitening(self, vectors: Tensor, owners: Tensor) -> Tensor:
        if self.settings.whiten and self.settings.augment:
            return whitening(vectors, owners)
        return torch.eye(vectors.shape[1])

    def batches(self, rows: Tensor, size: int) -> Iterator[Tensor]:
        """Endless, and every row once before any comes again."""
        shuffled = (row for _ in count() for row in rows[torch.randperm(len(rows), generator=self.generator)].tolist())
        while True:
            yield torch.tensor(list(islice(shuffled, size if len(rows) else 0)), dtype=torch.int64)

    def descend(
        self, rates: dict[nn.Module, float], loss: Callable[[float], Tensor], steps: int, minutes: float | None
    ) -> None:
        """Adam, warming up and then falling to zero over `steps` or `minutes`. `loss` is told the share spent."""
        groups = [[parameter for parameter in module.parameters() if parameter.requires_grad] for module in rates]
        optimiser = torch.optim.Adam([{"params": group} for group in groups], fused=True)
        start = time.monotonic()
        for step in range(steps):
            spent = max((step + 0.5) / steps, (time.monotonic() - start) / (60 * minutes) if minutes and step else 0)
            if spent >= 1:
                return
            for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
                group["lr"] = rate * min(spent / _WARM_UP, 1, 2 * (1 - spent))
            loss(spent).backward()
            nn.utils.clip_grad_norm_(groups[0], 1.0)
            optimiser.step()
            optimiser.zero_grad()
            self.steps += 1


class HeadTuner(Tuner):
    """The encoder stays frozen, so each picture and view is embedded once. The head becomes part of the projection."""

    def work(self, fits: int) -> int:
        return len(self.pixels) * (1 + self._views_each) + len(self.pool)

    def fit(self, rows: Tensor, budget_share: float) -> Fit:
        settings, rows = self.settings, rows.unique()
        vectors, owners = self._bank[:, rows].flatten(0, 1), rows.repeat(len(self._bank))
        projection = self.whitening(vectors, owners)
        if settings.tune == "nothing":
            return Fit(self.pretrained, projection)
        vectors, pool = (F.normalize(part @ projection) for part in (vectors, self.pool_vectors))
        labels = self.labels[owners]
        classifier = Classifier(vectors, labels, settings, self.generator)
        batches = self.batches(torch.arange(len(vectors)), _HEAD_BATCH)

        def loss(spent: float) -> Tensor:
            batch = next(batches)
            return classifier.loss(torch.cat([vectors[batch], pool]), labels[batch])

        minutes = settings.minutes and settings.minutes * budget_share
        self.descend({classifier: settings.peak_rate}, loss, settings.steps or _HEAD_STEPS, minutes)
        return Fit(self.pretrained, projection @ emphasis(classifier.weight.detach()))

    @property
    def _views_each(self) -> int:
        is_needed = self.settings.augment and (self.settings.whiten or self.settings.tune == "head")
        return min(max(1, round(_HEAD_VIEWS / len(self.pixels))), 8) if is_needed else 0

    @cached_property
    def _bank(self) -> Tensor:
        views = [self.embed(self.pixels, as_views=True) for _ in range(self._views_each)]
        return torch.stack([self.pretrained, *views])

    @cached_property
    def pool_vectors(self) -> Tensor:
        return self.embed(self.pool)


class EncoderTuner(Tuner):
    """The head only trains the encoder and is then dropped, since the gallery does the classifying."""

    def work(self, fits: int) -> int:
        training = self.settings.steps_for(len(self.pixels)) * BATCH * (2 if len(self.pool) else 1)
        return len(self.pixels) * (2 + fits) + training + stand_ins.COUNT

    def fit(self, rows: Tensor, budget_share: float) -> Fit:
        settings, distinct = self.settings, rows.unique()
        if not self.steps:
            self._prepare(distinct)
        batches, pool_batches = self.batches(rows, BATCH), self.batches(torch.arange(len(self.pool)), BATCH)
        is_first = not self.steps

        def loss(spent: float) -> Tensor:
            batch = next(batches)
            vectors = self.encode(torch.cat([self.pixels[batch], self.pool[next(pool_batches)]]), as_views=True)
            for row, vector in zip(batch.tolist(), vectors.detach(), strict=False):
                self._latest[row].append(vector.clone())
            # The entropy term starts at zero, or it would fix the first, poor guesses about unlabelled pictures.
            return self._classifier.loss(vectors, self.labels[batch], spent if is_first else 1)

        steps = max(1, round(settings.steps_for(len(self.pixels)) * budget_share))
        rates = {self.encoder: settings.peak_rate, self._classifier: _CLASSIFIER_RATE}
        self.descend(rates, loss, steps, settings.minutes and settings.minutes * budget_share)
        vectors = self.embed(self.pixels)
        seen = [(row, view) for row in distinct.tolist() for view in (vectors[row], *self._latest[row])]
        owners, views = zip(*seen, strict=True)
        return Fit(vectors, self.whitening(torch.stack(views), torch.tensor(owners)))

    def _prepare(self, rows: Tensor) -> None:
        settings = self.settings
        vectors = torch.cat([self.pretrained[rows], self.embed(self.pixels, as_views=True)[rows]])
        self._classifier = Classifier(vectors, self.labels[rows].repeat(2), settings, self.generator)
        self._latest: list[deque[Tensor]] = [deque(maxlen=_VIEWS_KEPT) for _ in self.pixels]
        is_lora = settings.tune == "lora"
        blocks = settings.blocks or (len(self.encoder.backbone.blocks) if is_lora else _LAST_BLOCKS)
        self.encoder.adapt(blocks, _RANK if is_lora else 0, self.generator)
        self.encoder.to(self.hardware.device)
