"""ONNX Runtime sessions, with telemetry off and one thread each."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any, Literal, TypeAlias

from lookalike.errors import InputError, ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

Device: TypeAlias = Literal["cpu", "cuda"]
Session: TypeAlias = Any
"""An `onnxruntime.InferenceSession`, which is imported late."""

GPU_BATCH_SIZE = 32
_CUDA = "CUDAExecutionProvider"
_CUDA_ADVICE = "Check the driver and cuDNN, or use the CPU."


def check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise InputError(f'The device is "{device}"; it must be "cpu" or "cuda".')
    if device == "cuda":
        import onnxruntime

        if _CUDA not in onnxruntime.get_available_providers():
            raise ModelError("This ONNX Runtime has no CUDA. Replace the package onnxruntime with onnxruntime-gpu.")
        # CUDA and cuDNN from pip lie outside the system's search path. Standard output is kept for results.
        with contextlib.redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()


def open_session(graph: Path | bytes, device: Device = "cpu") -> Session:
    """Open a graph. Callers fill the cores by running it on several threads, which beats splitting one picture."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    providers = [_CUDA, "CPUExecutionProvider"] if device == "cuda" else ["CPUExecutionProvider"]
    try:
        # Its fallback would move to the CPU unasked, and say so on standard output.
        session = onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no base class
        if isinstance(graph, bytes):
            raise ModelError(f"ONNX Runtime cannot run this network ({error}).") from error
        advice = _CUDA_ADVICE if device == "cuda" else "Copy, export or delete its folder, then retry."
        raise ModelError(f"{graph} cannot be run ({error}).\n{advice}") from error
    session.graph = graph  # which an export copies
    session.disable_fallback()  # older releases ignore the argument
    if providers[0] not in session.get_providers():
        raise ModelError(f"CUDA could not start. {_CUDA_ADVICE}")
    return session
