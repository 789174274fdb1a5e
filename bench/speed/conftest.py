"""The fixture through which every workload is timed."""

from collections.abc import Callable
from timeit import timeit
from typing import Any

import pytest
from threadpoolctl import threadpool_info

from fastcommittee import kernels

from ..race import Case, Results

RESULTS = Results()
# Three short calls can all fall into one busy moment of a shared machine.
LEAST_SECONDS = 2


@pytest.fixture
def race(benchmark: Any, case: Case, contender: str) -> Callable[..., Any]:
    """Time a call for the test's ``case`` and ``contender``, and return its result.

    The best call counts, after ``warmup`` calls that take any compilation. There are
    ``rounds`` of them, or by default three, or as many as fill `LEAST_SECONDS`.
    """
    RESULTS.record(case, contender, None)
    benchmark.group, benchmark.name = str(case), contender

    def run(function: Callable[[], Any], rounds: int = 0, warmup: int = 0) -> Any:
        timeit(function, number=warmup)
        rounds = rounds or max(3, int(LEAST_SECONDS / timeit(function, number=1)))
        result = benchmark.pedantic(function, rounds=rounds)
        if benchmark.stats is not None:
            RESULTS.record(case, contender, benchmark.stats.stats.min)
        return result

    return run


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: Any) -> None:
    """End the run with the table of ratios."""
    terminalreporter.section("ratios to the fastest peer")
    for line in RESULTS.table():
        terminalreporter.write_line(line)
    # OPENBLAS_CORETYPE can hold scikit-learn to older kernels than the CPU has.
    blas = {
        pool["architecture"] for pool in threadpool_info() if "architecture" in pool
    }
    terminalreporter.write_line(
        f"Our kernels: {kernels.active_isa()}; OpenBLAS's: {', '.join(sorted(blas))}"
    )
