"""Whatever a public kernel is given, it answers rightly or refuses clearly."""

import copy
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import Net, Optimiser
from scipy import special

from fastcommittee import kernels

pytestmark = pytest.mark.kernels


def unaligned(a):
    raw = np.zeros(a.nbytes + 1, np.uint8)[1:]
    view = raw.view(a.dtype).reshape(a.shape)
    view[...] = a
    return view


def read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


# Other ways to hold the same numbers. An input must take them all.
DISGUISES = {
    "plain": lambda a: a,
    "wider": lambda a: a.astype(np.float64 if a.dtype.kind == "f" else np.uint64),
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "unaligned": unaligned,
    "read-only": read_only,
    "list": lambda a: a.tolist(),
}
# No argument can take these.
RUINS = {
    "scalar": lambda a: a.flat[0],
    "too deep": lambda a: a[None, None],
    "text": lambda a: a.astype(str),
    "complex": lambda a: a.astype(complex),
    "objects": lambda a: np.full(a.shape, None),
    "masked": lambda a: np.ma.masked_all(a.shape, a.dtype),
    "no columns": lambda a: a[..., :0],
    "ragged": lambda a: [[1], [1, 2]],
}
REFUSALS = (TypeError, ValueError)

seeds = st.integers(0, 2**32 - 1)
sizes = st.integers(1, 19)
disguises = st.sampled_from(list(DISGUISES)).map(DISGUISES.get)
ruins = st.sampled_from(list(RUINS)).map(RUINS.get)


def normal(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


@given(seeds, sizes, sizes, disguises, disguises)
def test_softmax_takes_any_input_and_never_fills_a_copy(seed, n, k, disguise, out_as):
    (scores,) = normal(seed, (n, k))
    found = kernels.softmax(disguise(scores))
    assert_allclose(found, special.softmax(scores.astype(float), axis=1), rtol=3e-6)
    out = out_as(np.zeros_like(found))
    try:
        kernels.softmax(disguise(scores), out=out)
    except REFUSALS:
        assert out_as is not DISGUISES["plain"]
        assert not np.any(out)
    else:
        assert_array_equal(out, found)


@given(seeds, sizes, sizes, st.integers(-25, 25))
def test_softmax_into_an_overlapping_array(seed, n, k, shift):
    (memory,) = normal(seed, n * k + 50)
    scores, out = (memory[at : at + n * k].reshape(n, k) for at in (25, 25 + shift))
    expected = kernels.softmax(scores)
    assert_array_equal(kernels.softmax(scores, out=out), expected)


@given(seeds, sizes, sizes, sizes, st.tuples(disguises, disguises, disguises))
def test_softmax_gate_takes_any_input(seed, n, d, k, ways):
    X, weights, bias = arrays = normal(seed, (n, d), (d, k), k)
    found = kernels.softmax_gate(*(way(a) for way, a in zip(ways, arrays, strict=True)))
    assert_allclose(
        found, special.softmax(X.astype(float) @ weights + bias, axis=1), atol=5e-6
    )


@given(seeds, sizes, disguises)
def test_weighted_resample_takes_any_input(seed, n, disguise):
    weights = abs(normal(seed, n)[0])
    expected = kernels.weighted_resample(weights, 30, seed=seed)
    assert_array_equal(
        kernels.weighted_resample(disguise(weights), 30, seed=seed), expected
    )


@given(ruins, st.integers(0, 4))
def test_ruined_arrays_are_refused(ruin, which):
    X, weights, bias = normal(0, (4, 3), (3, 2), 2)
    call = [
        lambda: kernels.softmax(ruin(X)),
        lambda: kernels.softmax_gate(ruin(X), weights, bias),
        lambda: kernels.softmax_gate(X, ruin(weights), bias),
        lambda: kernels.softmax_gate(X, weights, ruin(bias)),
        lambda: kernels.weighted_resample(ruin(abs(bias)), 3),
    ][which]
    with pytest.raises(REFUSALS):
        call()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"weights": [1, -1]}, "negative"),
        ({"weights": [1, np.nan]}, "NaN"),
        ({"weights": [1, np.inf]}, "infinite"),
        ({"weights": [0, 0]}, "all zero"),
        ({"weights": []}, "not from 0"),
        ({"size": -1}, "size must be"),
        ({"size": 2.5}, "size must be"),
        ({"size": 2**70}, "size must be"),
        ({"seed": -1}, "seed must be"),
        ({"seed": "a"}, "seed must be"),
    ],
)
def test_weighted_resample_names_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kernels.weighted_resample(**{"weights": [1, 2], "size": 3} | arguments)


class Epoch:
    """The arrays of one call of ``delta_rule_epoch`` or ``backprop_epoch``, by name."""

    def __init__(self, seed, layers, n_rows=6):
        shapes = [*pairwise(layers), *layers[1:]]
        self.depth = len(layers) - 1
        self.written = [f"p{i}" for i in range(len(shapes))]
        self.arrays = dict(zip(self.written, normal(seed, *shapes), strict=True))
        if self.depth > 1:
            self.written += [f"v{i}" for i in range(len(shapes))]
            self.arrays |= {
                f"v{i}": np.zeros(s, np.float32) for i, s in enumerate(shapes)
            }
        X, t = normal(seed + 1, (n_rows, layers[0]), (n_rows, layers[-1]))
        order = np.arange(n_rows, dtype=np.int64)[::-1].copy()
        self.arrays |= {"X": X, "t": t, "order": order}
        self.before = copy.deepcopy(self.arrays)

    def named(self, letter, arrays):
        return [arrays[f"{letter}{i}"] for i in range(2 * self.depth)]

    def run(self, **options):
        a, p = self.arrays, self.named("p", self.arrays)
        options = {"learning_rate": 0.01, "order": a["order"]} | options
        if self.depth == 1:
            return kernels.delta_rule_epoch(*p, a["X"], a["t"], **options)
        options = {"velocities": self.named("v", a), "output": "identity"} | options
        return kernels.backprop_epoch(
            p[: self.depth], p[self.depth :], a["X"], a["t"], **options
        )

    def check_trained(self, batch_size):
        b = self.before
        parameters = [p.astype(float) for p in self.named("p", b)]
        twin = Net(parameters, "logistic", "identity", "squared_error")
        Optimiser(0.01, batch_size).epoch(twin, b["X"], b["t"], b["order"])
        for found, expected in zip(
            self.named("p", self.arrays), parameters, strict=True
        ):
            assert_allclose(found, expected, atol=1e-5)

    def check_refused(self, spoilt=None, match=None, **options):
        with pytest.raises(REFUSALS, match=match):
            self.run(**options)
        for name in set(self.written) - {spoilt}:
            assert_array_equal(self.arrays[name], self.before[name])


epochs = st.builds(Epoch, seeds, st.lists(sizes, min_size=2, max_size=4))


@settings(max_examples=300)
@given(epochs, disguises, st.sampled_from([1, 4]), st.data())
def test_an_epoch_updates_the_callers_arrays_or_refuses(
    epoch, disguise, batch_size, data
):
    name = data.draw(st.sampled_from(list(epoch.arrays)))
    array = epoch.arrays[name] = disguise(epoch.arrays[name])
    is_writable = getattr(array, "dtype", None) == np.float32 and array.flags.carray
    if name in epoch.written and not is_writable:
        epoch.check_refused(match="in place")
    else:
        epoch.run(batch_size=batch_size)
        epoch.check_trained(batch_size)


@settings(max_examples=300)
@given(epochs, ruins, st.data())
def test_an_epoch_refuses_a_ruined_array(epoch, ruin, data):
    name = data.draw(st.sampled_from(list(epoch.arrays)))
    epoch.arrays[name] = ruin(epoch.arrays[name])
    epoch.check_refused(name)


@settings(max_examples=200)
@given(epochs, st.sampled_from([0, -1]), st.data())
def test_an_epoch_refuses_a_wrong_shape(epoch, axis, data):
    name = data.draw(st.sampled_from([*epoch.written, "X", "t"]))
    epoch.arrays[name] = np.repeat(epoch.arrays[name], 2, axis).copy()
    epoch.check_refused(name)


@given(epochs, st.data())
def test_an_epoch_refuses_overlapping_arrays(epoch, data):
    first = data.draw(st.sampled_from(epoch.written))
    second = data.draw(st.sampled_from(sorted({*epoch.written, "X", "t"} - {first})))
    a, b = epoch.arrays[first], epoch.arrays[second]
    memory = np.zeros(a.size + b.size - 1, np.float32)
    epoch.arrays[first] = memory[: a.size].reshape(a.shape)
    epoch.arrays[second] = memory[a.size - 1 :].reshape(b.shape)
    with pytest.raises(ValueError, match="overlaps"):
        epoch.run()
    assert not memory.any()


@given(
    epochs,
    st.sampled_from([-1, 6, 2**31, 2**32, 2**32 + 1, -(2**63)]),
    st.integers(0, 5),
)
def test_an_epoch_refuses_a_row_out_of_range(epoch, row, place):
    epoch.arrays["order"][place] = row
    epoch.check_refused(match="indices from 0 to 5")


@pytest.mark.parametrize(
    "option",
    [
        {"learning_rate": -1},
        {"learning_rate": np.nan},
        {"learning_rate": "fast"},
        {"batch_size": 0},
        {"batch_size": 1.5},
        {"momentum": 2},
        {"weight_decay": -1},
        {"activation": "softmax"},
        {"activation": ["relu"]},
        {"output": "softmax"},
        {"loss": "hinge"},
        {"loss": "poisson", "output": "exp"},  # the targets are negative too
        {"velocities": []},
        {"order": [0.5]},
        {"order": [True]},
    ],
    ids=str,
)
def test_an_epoch_names_a_bad_option(option):
    Epoch(0, [3, 4, 2]).check_refused(match=next(iter(option)), **option)
