"""The fixture through which every workload is timed."""

from collections.abc import Callable
from typing import Any

import pytest

from .race import Case, Results

RESULTS = Results()


@pytest.fixture
def race(benchmark: Any, case: Case, contender: str) -> Callable[..., Any]:
    """Time a call for the test's ``case`` and ``contender``, and return its result.

    The best of ``rounds`` counts, after ``warmup`` calls that take any compilation.
    """
    RESULTS.record(case, contender, None)
    benchmark.group, benchmark.name = str(case), contender

    def run(function: Callable[[], Any], rounds: int = 3, warmup: int = 0) -> Any:
        result = benchmark.pedantic(function, rounds=rounds, warmup_rounds=warmup)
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
