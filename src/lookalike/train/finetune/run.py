"""One fine-tuning run: read, learn, check on held-out examples, learn from those too, and export."""

import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lookalike.core.arrays import Vectors
from lookalike.core.examples import Examples
from lookalike.core.progress import Progress
from lookalike.datasets.given import LabelledPictures, Pictures
from lookalike.errors import InputError
from lookalike.evaluation.systems import Scorer
from lookalike.gallery import Gallery
from lookalike.models.catalogue import PRETRAINED, default_name
from lookalike.models.decisions import GENERAL
from lookalike.models.folders import check_destination
from lookalike.models.heads import Head, ScoreScale
from lookalike.models.pretrained import Pretrained
from lookalike.models.publish import publish_model
from lookalike.tasks.recognition import Rule
from lookalike.train.finetune.encoder import Encoder
from lookalike.train.finetune.joining import Joining
from lookalike.train.finetune.material import Material, is_gallery_location
from lookalike.train.finetune.result import Check, FinetuningResult
from lookalike.train.finetune.settings import Settings
from lookalike.train.finetune.stand_ins import blends
from lookalike.train.finetune.tuners import EncoderTuner, Fit, HeadTuner, Tuner
from lookalike.train.hardware import open_hardware

logger = logging.getLogger(__name__)

_SHARE_BEFORE_CHECK = 0.6


def run(
    examples: Gallery | LabelledPictures,
    out: Path,
    unlabelled: Pictures | None,
    model: str | None,
    settings: Settings,
    progress: Progress,
) -> FinetuningResult:
    start = time.monotonic()
    check_destination(out)
    if unlabelled is not None and (settings.tune == "nothing" or not settings.entropy):
        raise InputError("Unlabelled pictures are used only by the entropy term, which is off. Leave them out.")
    with contextlib.ExitStack() as stack:
        if is_gallery_location(examples):
            examples = stack.enter_context(Gallery(cast(str, examples), create=False))
        base = _starting_model(model, examples)
        material = Material.read(examples, unlabelled)
    is_held_out = material.held_out(settings.validation)
    done = 0

    def tick(pictures: int) -> None:
        nonlocal done
        done += pictures
        progress(min(done, total), total)

    with open_hardware(settings.precision) as hardware:
        if hardware.half_type == torch.float16:  # its small gradients vanish without loss scaling
            hardware = replace(hardware, half_type=None)
        kind = EncoderTuner if settings.tunes_encoder else HeadTuner
        tuner = kind(Encoder(base.recipe), material, settings, hardware, tick)
        total = tuner.work(fits=2 if is_held_out.any() else 1)
        joining = Joining(base)
        frozen = joining.frozen_part(material.pixels)
        fit, check = _learn(tuner, is_held_out, partial(joining.joined, frozen=frozen))
        scale = _scale(base.calibration, tuner, fit, joining, frozen)
    _export(out, base, tuner, fit, check, scale)
    logger.log(logging.INFO if check.verdict == "helped" else logging.WARNING, "%s", check.summary)
    if settings.tunes_encoder:
        logger.info('If you rely on "unknown", firm up its threshold: lookalike calibrate GALLERY --unknown FOLDER')
    return FinetuningResult(
        folder=out,
        check=check,
        labels=int(material.labels.max()) + 1,
        examples=len(material.labels),
        unlabelled=len(material.unlabelled),
        steps=tuner.steps,
        seconds=time.monotonic() - start,
        errors=material.errors,
    )


def _learn(tuner: Tuner, is_held_out: NDArray[np.bool_], join: Callable[[Tensor], Vectors]) -> tuple[Fit, Check]:
    labels, rows = tuner.labels.numpy(), torch.arange(len(is_held_out))
    if not is_held_out.any():
        return tuner.fit(rows, 1), Check()

    def is_right(head: Head, vectors: Tensor) -> NDArray[np.bool_]:
        joined = join(vectors)
        scorer = Scorer.fit(
            Rule(head, ScoreScale(0, 1), GENERAL), Examples.group(joined[~is_held_out], labels[~is_held_out])
        )
        return scorer.scores(joined[is_held_out]).argmax(1) == labels[is_held_out]

    held_out = torch.from_numpy(is_held_out)
    before = is_right(Head("adaptive"), tuner.pretrained)
    after = is_right(Head(tuner.settings.scoring), tuner.fit(rows[~held_out], _SHARE_BEFORE_CHECK).projected)
    check = Check(len(before), int(before.sum()), int(after.sum()), int((after & ~before).sum()))
    # The held-out examples are listed twice, to catch up.
    return tuner.fit(torch.cat([rows, rows[held_out]]), 1 - _SHARE_BEFORE_CHECK), check


def _export(out: Path, base: Pretrained, tuner: Tuner, fit: Fit, check: Check, scale: ScoreScale) -> None:
    manifest, settings = base.manifest, tuner.settings
    publish_model(
        out,
        name=out.name,
        licence=manifest.licence,
        preprocessing=manifest.preprocessing,
        encoder=base.build(tuned=tuner.encoder.official_weights(), projection=fit.projection.numpy()),
        head=settings.scoring,
        batch_size=manifest.batch_size,
        calibration=scale,
        notes={
            **manifest.notes,
            "tuned_from": base.reference,
            "settings": asdict(settings),
            "steps": tuner.steps,
            "check": {"verdict": check.verdict, **asdict(check)},
        },
    )


def _scale(usual: ScoreScale, tuner: Tuner, fit: Fit, joining: Joining, frozen: Vectors) -> ScoreScale:
    """The examples show where the new scores lie. Having been trained on, they understate how much they vary."""
    head, examples = (
        Head(tuner.settings.scoring),
        Examples.group(joining.joined(fit.projected, frozen), tuner.labels.numpy()),
    )
    measured = ScoreScale.measure(head, [examples])
    pair_mean, pair_spread, stand_ins = measured.pair_mean, measured.pair_spread, None
    if tuner.settings.tunes_encoder:
        pictures = blends(tuner.pixels, tuner.labels, tuner.generator)
        stand_ins = joining.joined(
            replace(fit, vectors=tuner.embed(pictures)).projected, joining.frozen_part(pictures.numpy())
        )
        levels = head.unbounded(head.compare(stand_ins, examples.vectors))
        pair_mean, pair_spread = max(pair_mean, float(levels.mean())), max(pair_spread, float(levels.std()))
    return replace(
        usual,
        pair_mean=pair_mean,
        pair_spread=max(pair_spread, usual.pair_spread),
        stand_ins=stand_ins,
    )


def _starting_model(name: str | None, examples: Gallery | LabelledPictures) -> Pretrained:
    """A gallery on a tuned model starts again from that model's origin, whose weights are not rounded to 8 bits."""
    if name is None and isinstance(examples, Gallery):
        name = examples.model.manifest.notes.get("tuned_from", examples.model.reference)
    if (base := PRETRAINED.get(name := name or default_name())) is None:
        raise InputError(
            f'The model "{name}" cannot be fine-tuned. Start from one of these (--model): {", ".join(PRETRAINED)}.'
        )
    return base
