"""What the environment decides: where caches live, and how many cores there are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from lookalike.errors import InputError

_DEFAULT_VECTOR_CACHE_MB = 2048


def cache_folder() -> Path:
    return Path(os.environ.get("LOOKALIKE_CACHE") or user_cache_path("lookalike")).expanduser().absolute()


def vector_cache_bytes() -> int:
    megabytes = os.environ.get("LOOKALIKE_CACHE_MB") or str(_DEFAULT_VECTOR_CACHE_MB)
    if not megabytes.isdecimal():
        raise InputError(f'LOOKALIKE_CACHE_MB is "{megabytes}". Set it to a whole number of megabytes, or 0 for none.')
    return int(megabytes) << 20


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
