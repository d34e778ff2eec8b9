"""ONNX Runtime sessions, with telemetry off and one thread each."""

import os
from pathlib import Path
from typing import Any, Literal, TypeAlias

from lookalike.errors import InputError, ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

Device: TypeAlias = Literal["cpu", "cuda"]
_CUDA = "CUDAExecutionProvider"


def check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise InputError(f'The device is "{device}"; it must be "cpu" or "cuda".')
    if device == "cuda":
        import onnxruntime

        if _CUDA not in onnxruntime.get_available_providers():
            raise ModelError("This ONNX Runtime has no CUDA. Replace the package onnxruntime with onnxruntime-gpu.")


def open_session(graph: Path, device: Device = "cpu") -> Any:
    """Open a graph. Callers fill the cores by running it on several threads, which beats splitting one picture."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    providers = [_CUDA, "CPUExecutionProvider"] if device == "cuda" else ["CPUExecutionProvider"]
    try:
        session = onnxruntime.InferenceSession(str(graph), options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"{graph} cannot be run ({error}).\nCopy, export or delete its folder, then retry.") from error
    if providers[0] not in session.get_providers():
        raise ModelError("CUDA could not start. Check the driver and cuDNN, or use the CPU.")
    return session
