"""The machine's float32 multiply-add peak, against which the table gives our share."""

import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fastcommittee import kernels

from ..race import CORES
from .conftest import RESULTS


def test_peak(benchmark, tmp_path):
    isa, here = kernels.active_isa(), Path(__file__).parent
    if isa == "generic":
        pytest.skip("the generic kernels have no fused multiply-add")
    flags = ["-O3", "-shared", "-fPIC", *["-march=native"] * isa.startswith("avx")]
    header = f'-DSIMD_HEADER="{here.parents[1]}/csrc/simd/{isa}.h"'
    subprocess.run(
        ["cc", *flags, header, here / "peak.c", "-o", tmp_path / "peak.so"], check=True
    )
    spin = ctypes.CDLL(str(tmp_path / "peak.so")).spin
    spin.restype = ctypes.c_double

    def on_one_core(result):
        return spin(ctypes.c_long(10**8), ctypes.c_float(1), ctypes.byref(result))

    results = [ctypes.c_float() for _ in range(CORES)]
    with ThreadPoolExecutor(CORES) as pool:
        flops = benchmark.pedantic(
            lambda: sum(pool.map(on_one_core, results)), rounds=5
        )
    assert all(result.value > 2**24 for result in results)
    RESULTS.peak = flops / benchmark.stats.stats.min
