"""The binned table, and its kernels against plain NumPy."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from table_reference import read_features

from fastcommittee._core.tables.binning import MISSING, assign_bins, count_runs, cuts_at
from fastcommittee._tables.encodings import binning
from fastcommittee._tables.encodings.binning import (
    MAX_VALUE_BINS,
    bin_matrix,
    choose_cuts,
)
from fastcommittee._tables.encodings.features import FeatureRows
from fastcommittee._tables.sources.table import as_table

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
}


def bin_table(
    X, weights=None, max_bins=MAX_VALUE_BINS, categorical_features="auto", n_threads=1
):
    rows = read_features(X, categorical_features, weights, max_bins)
    return bin_matrix(rows, weights, max_bins, n_threads)


def later_codes(table, X):
    return table.bins.codes(table.bins.features.read(as_table(X)).matrix)


@pytest.mark.kernels
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_code_counts_the_thresholds_below(isa, rng, dtype, layout):
    sizes = [0, 1, 2, 15, 16, 17, 127, 128, 254, 255] * 2
    thresholds = [np.sort(rng.normal(size=size)) for size in sizes]
    X = np.column_stack([np.resize(np.append(own, 0), 600) for own in thresholds])
    X[300:] = rng.normal(size=(300, len(sizes)))
    X[-5:] = np.array([np.nan, -np.inf, np.inf, -1e30, 1e30])[:, None]
    X = LAYOUTS[layout](X.astype(dtype))
    codes = np.empty(X.shape[::-1], np.uint8)
    assign_bins(X, np.concatenate(thresholds), np.int64([0, *sizes]).cumsum(), codes)
    for own, column, found in zip(thresholds, X.T, codes, strict=True):
        below = np.searchsorted(own, column.astype(np.float64))
        assert_array_equal(found, np.where(np.isnan(column), MISSING, below))


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("n_thresholds", "starts", "shape"),
    [
        (256, [0, 256], (1, 2)),
        (3, [0, 4], (1, 2)),
        (3, [-1, 3], (1, 2)),
        (3, [0, 1, 3], (1, 2)),
        (3, [0, 3], (1, 1)),
    ],
)
def test_the_kernel_refuses_arrays_that_do_not_fit(n_thresholds, starts, shape):
    codes = np.empty(shape, np.uint8)
    with pytest.raises(ValueError, match=r"byte|starts|columns|codes"):
        assign_bins(np.ones((2, 1)), np.ones(n_thresholds), np.int64(starts), codes)


@pytest.mark.kernels
@given(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 3.0, np.nan]), max_size=20))
def test_runs_are_counted(values):
    values = np.sort(np.array(values, np.float32))
    expected = np.unique(values[~np.isnan(values)], return_counts=True)
    assert_array_equal(count_runs(values), expected)


@pytest.mark.kernels
@given(st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=40), st.integers(2, 12))
def test_a_value_goes_to_the_bin_of_its_middle(masses, n_bins):
    capped = np.minimum(masses, 100.0)
    ends = np.cumsum(capped)
    bins = np.minimum(((ends - capped / 2) / ends[-1] * n_bins).astype(int), n_bins - 1)
    cuts = cuts_at(np.array(masses), 100.0, binning.even_edges(n_bins))
    assert_array_equal(cuts, np.flatnonzero(np.diff(bins)))


@given(st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=40), st.integers(2, 12))
def test_never_more_bins_than_asked(masses, max_bins):
    n_cuts = len(choose_cuts(np.array(masses), max_bins))
    assert n_cuts < max_bins
    assert n_cuts == len(masses) - 1 if len(masses) <= max_bins else n_cuts > 0


def test_missing_values_have_a_bin_of_their_own(rng):
    X = rng.normal(size=(2550, 3))
    X[::10, 1] = X[:, 2] = np.nan
    table = bin_table(X)
    assert_array_equal(table.bins.n_bins, [255, 255, 1])
    assert_array_equal(table.codes == MISSING, np.isnan(X.T))
    assert_array_equal(np.bincount(table.codes[0]), np.full(255, 10))


def test_fine_tails_have_narrow_bins_at_both_ends(rng):
    X = rng.normal(size=(100_000, 1))
    table = bin_table(X)
    fine = bin_matrix(
        FeatureRows(table.bins.features, X),
        None,
        255,
        spacing=binning.fine_tailed_edges,
    )
    counts = np.bincount(fine.codes[0])
    assert (len(counts), counts[0], counts[-1]) == (255, 5, 5)
    assert counts.max() == pytest.approx(1.5 * 100_000 / 255, abs=1)


def test_levels_past_the_bins_keep_their_numbers_in_the_matrix():
    rows = read_features([["a"], ["a"], ["b"], ["c"]])
    assert_array_equal(rows.matrix[:, 0], [0, 0, 1, 2])
    table = bin_matrix(rows, None, 2)
    assert_array_equal(table.codes, [[0, 0, 1, MISSING]])


def test_weights_count_as_copies_of_rows(rng):
    X, weights = rng.normal(size=(400, 3)), rng.integers(0, 4, 400)
    X[::7, 0] = np.nan
    weighted = bin_table(X, weights.astype(float), max_bins=20)
    repeated = bin_table(X.repeat(weights, axis=0), max_bins=20)
    assert_array_equal(weighted.bins.thresholds, repeated.bins.thresholds)
    assert_array_equal(weighted.codes.repeat(weights, axis=1), repeated.codes)


def test_a_sample_places_the_bins_of_sorted_and_periodic_rows(monkeypatch):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 2000)
    rows = np.arange(20_000.0)
    table = bin_table(np.column_stack([rows, rows % 10]), max_bins=10)
    for codes in table.codes:
        np.testing.assert_allclose(np.bincount(codes), np.full(10, 2000), rtol=0.01)


@pytest.mark.parametrize(
    "convert",
    [*LAYOUTS.values(), sparse.csr_array, sparse.csc_matrix, pd.DataFrame, np.int16],
)
def test_the_container_has_no_say(rng, convert):
    X = rng.poisson(0.7, size=(300, 11)).astype(float)
    assert_array_equal(bin_table(convert(X)).codes, bin_table(X.tolist()).codes)


def test_threads_give_the_same_codes_without_a_copy_of_x(rng, monkeypatch):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 5000)
    X = rng.random((60_000, 50), np.float32)
    tracemalloc.start()
    table = bin_table(X, n_threads=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_array_equal(table.codes, bin_table(X).codes)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_levels_are_coded_by_weight_and_the_rest_are_missing(frame):
    towns = ["NA", "NA", "NA", "Ur", "Ur", "Oslo", None, "Rome"]
    X = frame({"town": towns, "size": [1.0, 2, 3, 4, 5, 6, 7, None]})
    table = bin_table(X, np.array([1.0, 1, 1, 2, 2, 1, 1, 0]), max_bins=2)
    assert table.bins.features.levels == {0: ["Ur", "NA"]}
    assert_array_equal(table.bins.is_category, [True, False])
    assert_array_equal(table.codes[0], [1, 1, 1, 0, 0, MISSING, MISSING, MISSING])
    later = frame({"town": ["Lima", "Ur"], "size": [None, 0.0]})
    assert_array_equal(later_codes(table, later), [[MISSING, 0], [MISSING, 0]])


def test_declared_numbers_are_levels():
    X = np.array([[7, 1], [7, 2], [-3, 3], [np.nan, 4]], np.float32)
    table = bin_table(X, categorical_features=[0])
    assert_array_equal(table.codes, [[0, 0, 1, MISSING], [0, 1, 2, 3]])
    assert_array_equal(later_codes(table, [[-3, 9], [5, 0]]), [[1, MISSING], [3, 0]])


def test_dates_are_ordered():
    X = pd.DataFrame({"day": ["2021-03-01", "2020-01-01", "2020-06-01"]})
    assert_array_equal(bin_table(X).codes[0], [2, 0, 1])


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, pd.DataFrame])
def test_infinity_is_refused_with_its_column(convert):
    with pytest.raises(ValueError, match=r"Column 'x?1' holds infinity"):
        bin_table(convert([[np.nan, 0], [1, -np.inf]]))


def test_later_tables_must_match():
    table = bin_table(np.eye(2))
    with pytest.raises(ValueError, match="X has 3 features"):
        later_codes(table, np.eye(3))
    with pytest.raises(ValueError, match="held numbers in training"):
        later_codes(table, [["a", 1]])


def test_a_huge_sparse_matrix_is_refused():
    with pytest.raises(ValueError, match="a byte for every cell"):
        bin_table(sparse.identity(100_000))
