"""Promises that every estimator keeps."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from zoo import ZOO, answers, examples, fitted

import fastcommittee as fc
from fastcommittee._core import dispatch


def test_the_zoo_has_every_estimator():
    assert {*ZOO, "Explanation"} == {name for name in fc.__all__ if name[0].isupper()}
    assert all(type(model).__name__ == name for name, model in ZOO.items())


@cache
def generic_answers(name):
    dispatch.use_isa("generic")  # until the caller's isa fixture ends
    return answers(fitted(name))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ZOO)
def test_every_instruction_set_agrees_with_the_generic_one(name, isa):
    found = answers(fitted(name))
    if isa == "generic":
        assert_array_equal(generic_answers(name), found)
    else:
        assert_array_equal(answers(fitted(name)), found)
        assert_allclose(found, generic_answers(name), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ZOO)
def test_threads_can_predict_at_once(name):
    model = fitted(name)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(answers, [model] * 40))
    assert_array_equal(found, [answers(model)] * 40)


def fit_everything():
    models = {name: fitted(name) for name in ZOO}
    for model in models.values():
        if hasattr(model, "n_jobs"):
            model.set_params(
                n_jobs=2,
                **{"warm_start": False} if hasattr(model, "warm_start") else {},
            )
            model.fit(*examples(model))
    return {name: answers(model) for name, model in models.items()}


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="no fork"
)
def test_a_forked_child_can_fit_on_threads():
    expected = fit_everything()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(fit_everything).get(120), expected)
