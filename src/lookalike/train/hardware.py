"""Where training runs: the device, its 16-bit type, and the other processes that `torchrun` started."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import distributed

from lookalike.train.settings import Precision

TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": None}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    half_type: torch.dtype | None
    rank: int
    processes: int

    @property
    def is_main(self) -> bool:
        """The first process validates, decides and writes."""
        return self.rank == 0

    def broadcast(self, *values: float) -> list[float]:
        """The first process's values, so that all take the same step and stop together."""
        if self.processes == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, src=0)
        return shared.tolist()

    def average(self, value: torch.Tensor) -> float:
        value = value.detach().clone()
        if self.processes > 1:
            distributed.all_reduce(value)
        return value.item() / self.processes

    def describe(self) -> str:
        threads = torch.get_num_threads()
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else f"{threads}-thread CPU"
        precision = next(name for name, dtype in TYPES.items() if dtype == self.half_type)
        return f"{self.processes} × " * (self.processes > 1) + f"{name}, {precision}"


@contextlib.contextmanager
def open_hardware(precision: Precision) -> Iterator[Hardware]:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    half_type = TYPES[_fastest(device) if precision == "auto" else precision]
    with contextlib.ExitStack() as stack:
        if platform.libc_ver()[0] == "glibc":
            stack.enter_context(_reusing_freed_memory())
        if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            stack.callback(distributed.destroy_process_group)
        place = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
        yield Hardware(device, half_type, *place)


@contextlib.contextmanager
def _reusing_freed_memory() -> Iterator[None]:
    """glibc hands large freed blocks back to the kernel, and faulting them in again costs a fifth of each step."""
    libc = ctypes.CDLL(None)
    trim_threshold, most_mapped_blocks = -1, -4  # mallopt's names for them
    libc.mallopt(trim_threshold, 2**30)
    libc.mallopt(most_mapped_blocks, 0)
    try:
        yield
    finally:
        libc.mallopt(trim_threshold, 2**26)
        libc.mallopt(most_mapped_blocks, 2**16)
        libc.malloc_trim(0)


def _fastest(device: torch.device) -> str:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without these instructions bf16 is emulated, and slower than fp32.
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"
