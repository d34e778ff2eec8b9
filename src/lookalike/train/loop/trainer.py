"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from lookalike.train.data.augmentation import distortion_for
from lookalike.train.data.dataset import Dataset
from lookalike.train.data.sampling import BalancedPairs, ClassBatches
from lookalike.train.hardware import Hardware
from lookalike.train.loop import diagnosis
from lookalike.train.loop.history import History, load_checkpoint, save_checkpoint
from lookalike.train.loop.optimisers import build_optimisers, schedule
from lookalike.train.loop.validation import Validation
from lookalike.train.network import Network
from lookalike.train.settings import Settings

CHECKS = 20
"""The most validations in a whole budget."""
TRAINED_PER_CHECKED = 8
"""Pictures trained on for each one that a check embeds, at least, which keeps checks a small part of the budget."""
SECONDS_BETWEEN_CHECKPOINTS = 60


class Trainer:
    def __init__(
        self,
        network: Network,
        dataset: Dataset,
        validation: Validation,
        settings: Settings,
        hardware: Hardware,
        path: Path,
    ) -> None:
        assert settings.ways and settings.turns
        self.network = network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        network.half_type = hardware.half_type
        self.dataset, self.validation, self.settings, self.hardware = dataset, validation, settings, hardware
        self.checkpoint = path
        each, turns, seed = settings.shots + settings.queries, settings.turns, settings.seed
        self.batches = (
            ClassBatches(
                dataset, ways=settings.ways, pictures=each, turns=turns, seed=seed, by_group=not settings.as_published
            )
            if settings.pairs == "all"
            else BalancedPairs(dataset, pairs=settings.ways * each // 2, turns=turns, seed=seed)
        )
        bf16 = hardware.half_type == torch.bfloat16
        self.optimisers = build_optimisers(network.branches, network.method, settings, bf16)
        self.scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.half_type == torch.float16)
        self.parts = [network, self.scaler, *self.optimisers]
        # The budget, and the precision that the machine allows, may change when a run is resumed.
        free = ("minutes", "epochs", "patience", "precision")
        self.recipe = {k: v for k, v in asdict(settings).items() if k not in free}
        self.recipe["the pictures' digest"] = dataset.digest[:12]
        self.history = load_checkpoint(path, self.recipe, self.parts) if path.exists() else History()
        self.started = self.saved_at = 0.0

    @property
    def epoch(self) -> float:
        return self.history.pictures / len(self.dataset)

    def run(self, watch: Callable[[float, History], None]) -> History:
        """Train until the budget is spent or a check stops the run, and leave the best weights in the network."""
        history, hardware = self.history, self.hardware
        learner = self.network
        if hardware.processes > 1:
            learner = DistributedDataParallel(self.network, find_unused_parameters=True)
        self.started, self.saved_at = time.monotonic() - history.seconds, history.seconds
        while True:
            spent = self._supervise() if hardware.is_main else 0.0
            watch(spent, history)
            spent, stop = hardware.broadcast(spent, spent >= 1 or history.stopped is not None)
            if stop:
                break
            schedule(self.optimisers, self.settings, spent, self.epoch)
            self._step(learner)
        if hardware.is_main:
            self.network.load_state_dict(history.best_weights)
        return history

    def _step(self, learner: torch.nn.Module) -> None:
        history, hardware = self.history, self.hardware
        number = history.step * hardware.processes + hardware.rank
        torch.manual_seed(np.random.SeedSequence([self.settings.seed, number]).generate_state(1)[0])
        batch = self.batches[number]
        pixels = torch.from_numpy(self.dataset.pixels(batch.pictures)).to(hardware.device)
        distortion = distortion_for(self.settings, torch.from_numpy(batch.turns), hardware.device)
        loss = learner.train()(pixels, torch.from_numpy(batch.labels).to(hardware.device), distortion)
        self.scaler.scale(loss).backward()
        for optimiser in self.optimisers:
            self.scaler.step(optimiser)
        self.scaler.update()
        learner.zero_grad()
        history.step += 1
        history.pictures += len(pixels) * hardware.processes
        history.losses.append(hardware.average(loss))

    def _supervise(self) -> float:
        """Validate, stop and save when each is due. Returns how much of the budget is spent."""
        history, settings = self.history, self.settings
        history.seconds = time.monotonic() - self.started
        spent = max(history.seconds / 60 / (settings.minutes or math.inf), self.epoch / (settings.epochs or math.inf))
        spent = min(spent, 1.0) if history.step else 0.0
        if history.losses and not math.isfinite(history.losses[-1]):
            self._stop_for(diagnosis.diverged(settings, history.step))
        elif (due := self._check_is_due(spent)) or history.seconds - self.saved_at > SECONDS_BETWEEN_CHECKPOINTS:
            if due:
                self._check(spent)
            if history.step and not history.stopped:
                save_checkpoint(self.checkpoint, self.recipe, history, self.parts)
                self.saved_at = history.seconds
        return spent

    def _check_is_due(self, spent: float) -> bool:
        if not self.history.checks:
            return True
        last = self.history.checks[-1]
        if last["step"] == self.history.step or spent >= 1:
            return last["step"] != self.history.step
        is_affordable = self.history.pictures - last["pictures"] >= TRAINED_PER_CHECKED * len(self.validation.pixels)
        return is_affordable and int(spent * CHECKS) != int(last["spent"] * CHECKS)

    def _check(self, spent: float) -> None:
        history, settings = self.history, self.settings
        measurement = self.validation.measure(self.network, self.hardware.device)
        if history.checks and (fault := diagnosis.fatal_fault(measurement, history, settings)):
            self._stop_for(fault)
            return
        point = {"step": history.step, "pictures": history.pictures, "epoch": self.epoch, "spent": spent}
        figures = ("accuracy", "ci95", "equal_error_rate", "score", "vectors")
        history.checks.append(point | {name: getattr(measurement, name) for name in figures})
        # Later weights have had a lower rate, so an earlier check must beat them by more than luck.
        peak = max(check["score"] for check in history.checks)
        is_as_good = measurement.score >= peak - self.validation.standard_error(peak)
        # With nothing held out, the checks see training classes, and must not choose the weights.
        if is_as_good or not settings.validation:
            history.best = len(history.checks) - 1
            history.best_weights = {
                name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()
            }
        if not history.warnings and (warning := diagnosis.stall(history, settings)):
            history.warn(warning)
        if spent < 1 and 0 < settings.patience <= len(history.checks) - 1 - history.best:
            history.stopped = f"validation was clearly worse for {settings.patience} checks"

    def _stop_for(self, fault: str) -> None:
        if self.history.best:
            self.history.warn(f"{fault} The best weights so far are kept.")
        else:  # the run ends in an error that says it
            self.history.warnings.append(fault)
        self.history.stopped, self.history.faulted = "it had gone wrong", True
