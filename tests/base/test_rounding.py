"""Values that only rounding parts are one value, and fine measurements are not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcommittee._base.data.rounding import are_apart, are_constant, without_rounding
from fastcommittee._core.tables.binning import float32_edges, isolated_runs

HOURS = np.arange(24.0)
DRAWS = np.random.default_rng(0).random(200)


def sine(hours, dtype=np.float64):
    return np.sin(dtype(2 * np.pi) * hours.astype(dtype) / dtype(24))


def count_values(values):
    return are_apart(np.unique(np.asarray(values, np.float64))).sum() + 1


ROUNDED = {
    "sine": (sine(HOURS), 13),
    "cosine": (np.cos(2 * np.pi * HOURS / 24), 13),
    "small sine": (1e-20 * sine(HOURS), 13),
    "large sine": (1e9 * sine(HOURS), 13),
    "shifted sine": (20 + 5 * sine(HOURS), 13),
    "squared sine": (sine(HOURS) ** 2, 7),
    "size of a cosine": (np.abs(np.cos(2 * np.pi * HOURS / 24)), 7),
    "a year of hours": (sine(np.arange(8760)), 13),
    "a year of hours, cast": (sine(np.arange(8760)).astype(np.float32), 13),
    "hours since 1970": (sine(480_000 + np.arange(3000)), 13),
    "float32": (sine(HOURS, np.float32), 13),
    "float32 as text": (sine(HOURS, np.float32).astype(str), 13),
    "float32 quarters": (sine(HOURS[::6], np.float32), 3),
    "both precisions": ([0.1, np.float32(0.1).item(), 0.7, np.float32(0.7).item()], 2),
    "partly rounded": (np.append(sine(HOURS), sine(HOURS).round(10)), 13),
    "with an outlier": (np.append(sine(HOURS), 1e30), 14),
    "sums of cents": (np.add.outer(HOURS / 100, 1e9 + HOURS / 100), 47),
    "constant": (np.sin(HOURS) ** 2 + np.cos(HOURS) ** 2, 1),
    "constant float32": (np.float32([0.99999994, 1, 1.0000001]), 1),
    "zero": (np.sin(np.pi * HOURS), 1),
    "differences": (DRAWS + 0.1 - DRAWS - 0.1, 1),
    "two values": ([0, np.sin(np.pi), 1], 2),
}
FINE = {
    "seconds": 1.7e9 + HOURS,
    "bursts": np.add.outer(1.7e9 + 1e7 * HOURS, [0, 1]),
    "milliseconds": [0, 1.7e9, 1.7e9 + 0.001, 1.7e12, 1.7e12 + 1],
    "days": [0, 20240101, 20240102, 20250101],
    "cents": [0, 1e9, 1e9 + 0.01, 2e9],
    "billionths": [0, 1, 1 + 1e-9, 2],
    "places": 41.38 + 1e-6 * HOURS,
    "p-values": 10 ** (-30 * DRAWS),
    "few p-values": [1e-30, 1e-20, 1e-10, 0.5, 1],
    "two kinds of p-values": np.r_[0, 10 ** (-20 - 30 * DRAWS[:50]), DRAWS],
    "powers of ten": np.append(0, 10.0**-HOURS),
    "tiny counts": 1e-15 * HOURS,
    "tiny measurements": 1e-14 * (DRAWS[:40] - 0.5),
    "beside a code": np.append(1e-9 * HOURS, -9999),
    "float32 beside a code": np.float32([0, 1e-4, -9999]),
}


@pytest.mark.parametrize("name", ROUNDED)
def test_rounding_parts_no_values(name):
    values, expected = ROUNDED[name]
    assert count_values(values) == expected


@pytest.mark.parametrize("name", FINE)
def test_fine_differences_are_kept(name):
    assert count_values(FINE[name]) == np.size(FINE[name])


@pytest.mark.parametrize("name", ROUNDED)
def test_constants_are_found_among_columns(name):
    values, n_values = ROUNDED[name]
    values = np.asarray(values, np.float64).ravel()
    columns = np.stack([values, values * 0 + 7, 1e-30 * np.arange(len(values))])
    assert_array_equal(are_constant(columns), [n_values == 1, True, False])


def test_each_run_gets_one_of_its_values():
    ordered = np.sort(sine(np.arange(100)))
    found = without_rounding(ordered)
    assert len(np.unique(found)) == 13
    assert_allclose(found, ordered, atol=1e-13)
    for few in [], [1.0], [1.0, 1.0, 2.0]:
        assert_array_equal(without_rounding(np.array(few)), few)


@pytest.mark.kernels
@pytest.mark.parametrize("n_values", [0, 1, 2, 3, 400])
def test_runs_are_narrow_chains_between_wide_gaps(n_values, rng):
    x = np.cumsum(10 ** rng.uniform(-5, 0, n_values)) - 10
    reach = np.clip(1e-3 * np.abs(x), 2e-3, 1e-2)
    chains = np.split(np.arange(n_values), np.flatnonzero(np.diff(x) > reach[1:]) + 1)
    gaps = np.diff(x, prepend=-np.inf, append=np.inf)
    expected = [
        [first, last]
        for first, last in (chain[[0, -1]] for chain in chains if len(chain) > 1)
        if x[last] - x[first] <= min(reach[last], gaps[first] / 9, gaps[last + 1] / 9)
    ]
    assert isolated_runs(x, 1e-3, 2e-3, 1e-2, 9).T.tolist() == expected


@pytest.mark.kernels
def test_an_edge_is_the_last_double_that_rounds_to_at_most_its_threshold(rng):
    thresholds = np.append(rng.normal(size=500) * 10.0 ** rng.integers(-50, 38, 500), 0)
    edges = float32_edges(thresholds)
    assert (edges.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(edges, np.inf).astype(np.float32) > thresholds).all()
