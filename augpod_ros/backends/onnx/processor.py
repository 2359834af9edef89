"""What this CPU offers: number formats that it has instructions for, and threads."""

import os
from functools import cache
from pathlib import Path

_CPU_INFO = Path("/proc/cpuinfo")


@cache
def instruction_sets() -> frozenset[str]:
    lines = _CPU_INFO.read_text().splitlines() if _CPU_INFO.exists() else []
    listed = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return frozenset(listed.split())


def has_bfloat16() -> bool:
    return bool(instruction_sets() & {"avx512_bf16", "amx_bf16"})


def has_int8() -> bool:
    """AVX2 multiplies bytes, and every x86 with the faster VNNI or AMX has it too."""
    return "avx2" in instruction_sets()


def thread_count() -> int:
    """The user's OMP_NUM_THREADS, which holds for torch too. 0 leaves it to the runtime."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    return int(given) if given.isdecimal() else 0
