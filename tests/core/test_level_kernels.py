"""The kernels of derived columns, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcommittee._core.tables.arithmetic import SYMBOLS, combine
from fastcommittee._core.tables.levels import CrossCodes, KeyIndex, score_levels

pytestmark = pytest.mark.kernels


def plain_score(levels, residuals, prior):
    explained, variance = 0, 1
    for level in np.unique(levels):
        own = residuals[levels == level]
        n = len(own)
        explained += ((own.sum(axis=0) ** 2).sum() - (own**2).sum()) / (n + prior)
        variance += 2 * (n**2 - n) / (n + prior) ** 2
    return explained / np.sqrt(variance)


@pytest.mark.parametrize("n_rows", [1, 2, 128, 700])
@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_the_scores_are_those_of_the_formula(rng, n_rows, n_outputs, dtype):
    limits = np.iinfo(dtype)
    pool = rng.integers(limits.min, limits.max, 2000, dtype, endpoint=True)
    pool[0] = 0
    levels = np.array([rng.choice(pool[:n], n_rows) for n in (1, 5, 2000, 60)])
    residuals = rng.normal(size=(n_rows, n_outputs))
    expected = [plain_score(own, residuals, 10) for own in levels]
    assert_allclose(score_levels(levels, residuals, 10), expected, atol=1e-9)


def test_noise_scores_about_one_deviation(rng):
    levels = rng.integers(50, size=(2000, 1000))
    scores = score_levels(levels, rng.normal(size=(1000, 1)), 10)
    assert abs(scores.mean()) < 0.15
    assert 0.85 < scores.std() < 1.15


@pytest.mark.parametrize("n_keys", [1, 2, 64, 3000])
def test_keys_find_their_places(rng, n_keys):
    keys = rng.integers(-n_keys, n_keys, n_keys) << 38
    asked = np.append(keys, rng.integers(-n_keys, n_keys, n_keys) << 37)
    distinct = list(dict.fromkeys(keys.tolist()))
    places = {key: place for place, key in enumerate(distinct)}
    index = KeyIndex(keys)
    assert_array_equal(index.keys, distinct)
    expected = [places.get(key, len(distinct)) for key in asked.tolist()]
    assert_array_equal(index.places(asked), expected)
    assert len(index.places(asked[:0])) == 0


def test_misshapen_arrays_are_refused():
    levels = np.zeros((2, 5), np.int64)
    for shape, prior in ((4, 1), 10), ((5, 0), 10), ((5, 1), 0):
        with pytest.raises(ValueError, match="residuals for each"):
            score_levels(levels, np.zeros(shape), prior)
    with pytest.raises(ValueError, match="keys"):
        KeyIndex(levels[0, :0])


@pytest.mark.parametrize("n_rows", [0, 1, 300])
def test_crosses_look_up_their_codes(rng, n_rows):
    levels, crosses, expected = rng.integers(6, size=(4, n_rows)), [], []
    for factors in [3, 0], [1, 2, 3]:
        shifts = 5 * np.arange(len(factors))
        keys = np.unique((rng.integers(6, size=(40, len(factors))) << shifts).sum(1))
        codes = rng.integers(255, size=len(keys) + 1, dtype=np.uint8)
        known = dict(zip(keys, codes, strict=False))
        asked = (levels[factors].T << shifts).sum(axis=1)
        expected.append([known.get(key, codes[-1]) for key in asked])
        crosses.append((factors, keys, codes))
    found = np.empty((2, n_rows), np.uint8)
    CrossCodes(crosses, 5).fill(levels, found)
    assert_array_equal(found, expected)
    with pytest.raises(ValueError, match="do not fit"):
        CrossCodes(crosses, 5).fill(levels[:3], found)
    with pytest.raises(ValueError, match="a code for each"):
        CrossCodes([(factors, keys, codes[1:])], 5)


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_formulas_give_numpys_results_or_missing_values(rng, symbol):
    numbers = rng.choice([0, 1e-9, -2.5, 7, 1e200, 9e299, np.nan], size=(3, 200))
    function = {"-": np.subtract, "+": np.add, "*": np.multiply, "/": np.divide}[symbol]
    with np.errstate(all="ignore"):
        expected = function(numbers[2], numbers[0])
    expected[(abs(expected) > 1e300) | (symbol == "/") & (abs(numbers[0]) < 1e-6)] = (
        np.nan
    )
    formulas, least = np.int32([[SYMBOLS.index(symbol), 2, 0]]), np.array([1e-6])
    assert_array_equal(combine(numbers, formulas, least)[0], expected)
    with pytest.raises(ValueError, match="among the 2"):
        combine(numbers[:2], formulas, least)
