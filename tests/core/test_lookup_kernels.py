"""The first layer by lookup, against the float64 twin on the dense matrix."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Net, Optimiser

from fastcommittee._base.data.compact_rows import CompactRows, Layout
from fastcommittee._core.networks.data import Inputs, Targets
from fastcommittee._core.networks.learner import Learner, Rule
from fastcommittee._core.networks.network import Network
from fastcommittee._core.networks.prediction import Predictor, tabulate
from fastcommittee._core.networks.training import train

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("isa")]

HEAD = "silu", "identity", "squared_error"
# One unit, and first layers of each width of slice, and of several slices.
LAYERS = [
    (1,),
    (1, 2),
    (3,),
    (17, 2),
    (40, 5, 1),
    (64, 2),
    (75, 1),
    (96,),
    (110,),
    (150, 1),
]
# The values, the steps, the bins of each number and the indicators of each category.
TABLES = {
    "mixed": (19, 3, [5, 1, 32, 16, 70, 2], [3, 1, 9]),
    "values": (15, 0, [], []),
    "bins": (0, 0, [4] * 17, []),
    "codes": (0, 0, [], [2, 400]),
}


def make_rows(rng, n_rows, n_values, n_steps, bins, indicators):
    sizes = np.int32([*bins, *indicators])
    width = n_values + n_steps + sizes.sum()
    outputs = np.split(np.int32(rng.permutation(width)), [n_values, n_values + n_steps])
    layout = Layout(
        int(width),
        *outputs[:2],
        rng.integers(max(n_values, 1), size=n_steps, dtype=np.int32),
        rng.standard_normal((n_steps, 3), np.float32),
        sizes,
        outputs[2],
        rng.random(sizes.sum(), np.float32),
        np.int32([n + i % 3 if i % 3 < 2 else -1 for i, n in enumerate(indicators)]),
    )
    places = rng.uniform(-0.1, 1.1, (n_rows, len(bins))) * bins
    places[::3] = places[::3].round()  # on the knots
    codes = rng.random((n_rows, len(indicators))) * np.add(indicators, 3)
    values = rng.standard_normal((n_rows, n_values), np.float32)
    return CompactRows(values, np.float32(places), np.uint16(codes), layout)


def make_twin(rng, X, layers, scales=False):
    network = Network((X.shape[1], *layers), *HEAD, False, scales, looks_up=True)
    parameters = [rng.normal(size=s) / np.sqrt(2 * s[0]) for s in network.shapes]
    parameters += [rng.normal(size=n) / 3 for n in layers]
    parameters += [rng.uniform(0.5, 1.5, X.shape[1])] * scales
    return network, Net([np.float32(w).astype(float) for w in parameters], *HEAD)


def trained(network, twin, X, targets, **rule):
    rows = np.arange(len(X), dtype=np.int32)
    learner = Learner(
        Rule(network, **rule), Inputs(X), targets, rows, rate=0.002, max_epochs=2
    )
    network.pack(twin.parameters, learner.arrays[0])
    while learner.state == "running":
        train(learner)
    return learner


def check_training(rng, X, layers, scales, **rule):
    network, twin = make_twin(rng, X, layers, scales)
    t = rng.random((len(X), layers[-1]), np.float32) / np.float32(layers[-1])
    weights = rng.uniform(0.1, 2, len(X)).astype(np.float32)
    learner = trained(network, twin, X, Targets(t, weights), **rule)
    optimiser, data = Optimiser(0.002, **rule), (X.dense(), t, np.arange(len(X)))
    losses = [optimiser.epoch(twin, *data, weights.astype(float)) for _ in range(2)]
    assert_allclose(learner.loss_curve, losses, rtol=3e-5)
    found = network.unpack(learner.arrays[0])
    # Adam divides by a gradient's size, which magnifies the rounding of a small one.
    atol = 2e-4 if rule.get("adam") else 1e-6
    for ours, theirs in zip(found, twin.parameters, strict=True):
        assert_allclose(ours, theirs, rtol=2e-6, atol=atol)
    loss, _ = learner.evaluate(Inputs(X), Targets(t), np.int32(data[2]))
    expected, _ = twin.gradient(*data[:2], np.ones(len(X)))
    assert loss == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("layers", LAYERS, ids=str)
def test_training_follows_the_twin(rng, layers, table):
    X = make_rows(rng, 37, *TABLES[table])
    decay = {"alpha": 0.05, "weight_decay": 0.1, "scale_rate": 3.0}
    check_training(rng, X, layers, False, batch_size=9, momentum=0.5)
    check_training(rng, X, layers, True, batch_size=20, momentum=0.5, **decay)
    check_training(rng, X, layers, True, batch_size=20, adam=True, **decay)


@pytest.mark.parametrize("layers", [(1,), (20, 2)], ids=str)
@pytest.mark.parametrize(("n_rows", "batch_size"), [(9, 1), (300, 129), (1100, 1100)])
def test_batches_of_any_size_follow_the_twin(rng, layers, n_rows, batch_size):
    X = make_rows(rng, n_rows, *TABLES["mixed"])
    check_training(rng, X, layers, True, batch_size=batch_size)


@pytest.mark.parametrize("layers", [(1,), (20, 2)], ids=str)
@pytest.mark.parametrize("n_read", [1, 12, 120])
def test_a_member_may_read_any_columns(rng, layers, n_read):
    X = make_rows(rng, 50, *TABLES["mixed"])
    chosen = rng.permutation(X.shape[1])[:n_read]
    assert_array_equal(X[:, chosen].dense(), X.dense()[:, chosen])
    check_training(rng, X[:, chosen], layers, True, batch_size=16)


@pytest.mark.parametrize("layers", [(1,), (20, 2)], ids=str)
def test_places_may_have_16_bits(rng, layers):
    X = make_rows(rng, 50, *TABLES["mixed"])
    coarse = replace(X, places=np.uint16(X.places.clip(0) / X.layout.place_unit))
    assert_allclose(coarse.dense(), X.dense(), atol=X.layout.place_unit)
    check_training(rng, coarse, layers, True, batch_size=16)


def predict(network, twins, X, tables=None):
    out = np.empty((len(twins), len(X), network.sizes[-1]))
    members = [
        (net.parameters[: net.depth], net.parameters[net.depth :]) for net in twins
    ]
    Predictor(network, Inputs(X), members, None, tables).predict(out, 0, len(X))
    return out


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("layers", LAYERS, ids=str)
def test_prediction_follows_the_twin(rng, layers, table):
    X = make_rows(rng, 137, *TABLES[table])
    (network, first), (_, second) = (make_twin(rng, X, layers) for _ in range(2))
    second.parameters[0][rng.random(X.shape[1]) < 0.4] = (
        0  # inputs that it does not read
    )
    twins = first, second
    found = predict(network, twins, X)
    expected = [net.forward(X.dense())[0][-1] for net in twins]
    assert_allclose(found, expected, rtol=1e-5, atol=5e-6)
    tables = [
        tabulate(
            network, Inputs(X[:1]), n.parameters[: n.depth], n.parameters[n.depth :]
        )
        for n in twins
    ]
    for rows in slice(0, 1), slice(130, 137), slice(3, 20):
        assert_array_equal(predict(network, twins, X[rows], tables), found[:, rows])


@pytest.mark.parametrize("layers", [(1,), (5,)], ids=str)
def test_wild_places_and_codes_stay_within_the_tables(rng, layers):
    X = make_rows(rng, 4, *TABLES["mixed"])
    X.places[:], X.codes[:] = [[np.inf], [-np.inf], [1e30], [np.nan]], 65535
    network, twin = make_twin(rng, X, layers)
    found = predict(network, [twin], X)[0]
    X.places[3] = 0
    assert_allclose(found, twin.forward(X.dense())[0][-1], atol=1e-5)


def test_inputs_can_be_sent_to_another_process(rng):
    X = make_rows(rng, 5, *TABLES["mixed"])
    sent = pickle.loads(pickle.dumps(Inputs(X)))
    assert sent.is_compact
    assert_array_equal(sent.matrix.dense(), X.dense())


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("width", lambda n: n + 1, "not named"),
        ("width", lambda n: n - 1, "output is out of range"),
        ("width", lambda n: 0, "width is out of range"),
        ("value_outputs", np.zeros_like, "named twice"),
        ("step_columns", lambda a: a + 19, "reads no value"),
        ("step_columns", lambda a: a - 19, "reads no value"),
        ("steps", lambda a: a[1:], "steps differ"),
        ("steps", lambda a: a[:, 1:], "steps differ"),
        ("sizes", lambda a: a + 100, "sizes miss"),
        ("sizes", lambda a: a[1:], "sizes miss"),
        ("sizes", np.negative, "size is out of range"),
        ("shares", lambda a: a[1:], "shares miss"),
        ("blanks", np.zeros_like, "has an indicator"),
        ("blanks", lambda a: a[1:], "does not fit the arrays"),
        ("blanks", lambda a: np.tile(a, 9), "more categories"),
    ],
)
def test_a_corrupt_layout_is_refused(rng, name, change, cause):
    X = make_rows(rng, 5, *TABLES["mixed"])
    layout = replace(X.layout, **{name: change(getattr(X.layout, name))})
    with pytest.raises(ValueError, match=cause):
        Inputs(replace(X, layout=layout))


def test_rows_and_tables_that_do_not_fit_are_refused(rng):
    X = make_rows(rng, 5, *TABLES["mixed"])
    network, twin = make_twin(rng, X, (4,))
    for name in "values", "places", "codes":
        part = getattr(X, name)
        for bad in part[1:], part[:, 1:].copy(), part[:, ::-1], part.astype(float):
            with pytest.raises(ValueError, match=r"does not fit|contiguous|dtype"):
                Inputs(replace(X, **{name: bad}))
    with pytest.raises(ValueError, match="Expected weights of shape"):
        predict(network, [twin], X, [np.zeros(7, np.float32)])
    for one, rows in (network, X.dense()), (Network(network.sizes, *HEAD), X):
        with pytest.raises(ValueError, match="either compact rows or a matrix"):
            predict(one, [twin], rows)
    with pytest.raises(ValueError, match="only once"):
        X[:, [0, 0]]
