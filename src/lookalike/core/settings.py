"""What the environment decides: where caches live, and how many cores there are."""

import contextlib
import math
import os
from pathlib import Path

from platformdirs import user_cache_path

from lookalike.errors import InputError

_DEFAULT_VECTOR_CACHE_MB = 2048
_CGROUP = Path("/sys/fs/cgroup")


def cache_folder() -> Path:
    return Path(os.environ.get("LOOKALIKE_CACHE") or user_cache_path("lookalike")).expanduser().absolute()


def vector_cache_bytes() -> int:
    megabytes = os.environ.get("LOOKALIKE_CACHE_MB") or str(_DEFAULT_VECTOR_CACHE_MB)
    if not megabytes.isdecimal():
        raise InputError(f'LOOKALIKE_CACHE_MB is "{megabytes}". Set it to a whole number of megabytes, or 0 for none.')
    return int(megabytes) << 20


def usable_cores() -> int:
    """The cores that this process may run on, or fewer under a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1
        with contextlib.suppress(OSError, ValueError):  # with no quota, v2 says "max" and v1 says -1
            quota, period = (int(word) for name in names for word in (_CGROUP / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
