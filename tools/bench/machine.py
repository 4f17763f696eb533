"""What CPU this is."""

import os
from pathlib import Path


def cpu_info(key: str) -> str:
    fields = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for name, _, value in fields if name.strip() == key), "")


def cpu_flags() -> set[str]:
    return set(cpu_info("flags").split())


def has_vnni() -> bool:
    return bool(cpu_flags() & {"avx_vnni", "avx512_vnni"})


def describe_cpu() -> str:
    features = [f for f in ("avx2", "avx_vnni", "avx512_vnni", "amx_int8") if f in cpu_flags()]
    return (
        f"{cpu_info('model name')} (family {cpu_info('cpu family')}, model {cpu_info('model')}; "
        f"{', '.join(features) or 'no AVX2'}), {len(os.sched_getaffinity(0))} CPUs"
    )
