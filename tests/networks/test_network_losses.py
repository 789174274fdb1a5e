"""The losses that networks share with the trees, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcommittee import MLPRegressor
from fastcommittee._base.losses import REGRESSION_LOSSES
from fastcommittee._core.networks.data import Inputs, Targets
from fastcommittee._core.networks.learner import Learner, Rule
from fastcommittee._core.networks.network import Network

PARAMETERS = {"absolute_error": 0.5, "huber": 0.7, "gamma": 0, "tweedie": 1.3}


def loss_and_slopes(name, z, y):
    """Run the kernel on one row, whose outputs' net inputs are their biases."""
    loss = REGRESSION_LOSSES[name](PARAMETERS[name])
    output = "exp" if name in ("gamma", "tweedie") else "identity"
    network = Network(
        (1, len(z)), "identity", output, loss.kernel, loss_parameter=loss.parameter
    )
    learner = Learner(
        Rule(network),
        Inputs(np.zeros((1, 1))),
        Targets(np.float32([y])),
        np.zeros(1, np.int32),
        rate=0,
        max_epochs=1,
    )
    network.pack([np.zeros((1, len(z))), z], learner.arrays[0])
    total, _, flat = learner.gradient(0, 1)
    return total, network.unpack(flat)[1]


@pytest.mark.kernels
@pytest.mark.parametrize("name", PARAMETERS)
def test_the_kernel_follows_the_definition(rng, isa, name):
    z, y = rng.normal(size=(21, 1)), rng.gamma(2, size=21)
    y[:3] *= name != "tweedie"
    loss = REGRESSION_LOSSES[name](PARAMETERS[name])
    total, slopes = loss_and_slopes(name, z[:, 0], y)
    assert total == pytest.approx(loss.of_rows(y, z).sum(), rel=1e-5)
    expected = (loss.of_rows(y, z + 1e-6) - loss.of_rows(y, z - 1e-6)) / 2e-6
    assert_allclose(slopes, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["gamma", "tweedie"])
def test_wild_outputs_overflow_no_deviance(isa, name):
    z = np.array([-1e4, -100, 100, 1e4])
    total, slopes = loss_and_slopes(name, z, np.full(4, 1e6))
    assert np.isfinite([total, *slopes**2]).all()
    assert_array_equal(np.sign(slopes), np.sign(z))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("name", PARAMETERS)
def test_each_loss_finds_its_own_centre(rng, name, solver):
    X, y = np.zeros((400, 1)), rng.lognormal(size=400)
    model = MLPRegressor(name, (), solver=solver, batch_size="full", random_state=0)
    model.set_params(learning_rate_init=0.05, learning_rate="cosine", tol=0, power=1.3)
    model.set_params(max_iter=300, n_iter_no_change=np.inf).fit(X, y)
    loss = REGRESSION_LOSSES[name](1.3).adapted(y, None)
    least = min(loss.mean(y, np.full((400, 1), z)) for z in np.linspace(0, 2, 400))
    found = loss.mean(y, np.full((400, 1), model.intercepts_[0][0]))
    assert found == pytest.approx(least, rel=1e-3)
    assert model.loss_ == pytest.approx(found, rel=1e-3)


@pytest.mark.parametrize("name", PARAMETERS)
def test_stopping_watches_the_same_loss(curve, name):
    X, y = curve[0], np.exp(curve[1])
    model = MLPRegressor(name, (8,), scoring="loss", max_iter=20, random_state=0)
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    scores = model.predict(X[200:])[:, np.newaxis]
    scores = np.log(scores) if model.out_activation_ == "exp" else scores
    expected = REGRESSION_LOSSES[name](1.5).adapted(y[:200], None).mean(y[200:], scores)
    assert min(model.validation_loss_curve_) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("power", "name"), [(1, "poisson"), (2, "gamma")])
def test_the_ends_of_the_power_are_other_losses(curve, power, name):
    X, y = curve[0], np.exp(curve[1])
    one, other = (
        MLPRegressor(loss, (4,), max_iter=3, power=power, random_state=0).fit(X, y)
        for loss in ("tweedie", name)
    )
    assert_array_equal(one.predict(X), other.predict(X))


@pytest.mark.parametrize(("name", "bad"), [("gamma", 0), ("tweedie", -1)])
def test_targets_outside_a_deviance_are_refused(name, bad):
    with pytest.raises(ValueError, match=f"The {name} loss needs targets"):
        MLPRegressor(name).fit([[0], [1]], [1, bad])
