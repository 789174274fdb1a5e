"""What the trainer offers beyond the MLPs' parameters: muted inputs, averaging and a time."""

import weakref

import numpy as np
import pytest

from fastcommittee import MLPRegressor
from fastcommittee._base.data.plan import Member, Selection
from fastcommittee._core.networks.training import train
from fastcommittee._networks.training.run import Run
from fastcommittee._networks.training.settings import Start
from fastcommittee._networks.training.trainer import train_networks

ROWS = np.arange(200, dtype=np.int32)
MEMBER = Member(0, Selection(ROWS[:150], held_out=ROWS[150:]))


@pytest.fixture
def job(rng):
    X = rng.normal(size=(200, 4))
    estimator = MLPRegressor(hidden_layer_sizes=(8,), batch_size=16, max_iter=6)
    examples = estimator._examples(estimator._training_data(X, X[:, 0]))
    return estimator._settings(examples), examples


def train_member(settings, examples, **options):
    return train_networks(examples, settings, [MEMBER], must_converge=False, **options)[
        0
    ]


def test_muted_inputs_start_at_zero_and_leave_glorot_to_the_rest(job):
    muted = np.arange(1000) >= 10
    (coefs, _), _ = Start(muted=muted).draw(job[0].network(1000), "relu", 0)
    assert not coefs[0][muted].any()
    assert np.abs(coefs[0]).max() == pytest.approx(np.sqrt(6 / 18), rel=0.05)


def test_averaging_keeps_the_running_mean_and_leaves_the_path_alone(job):
    settings, data = job
    plain, mean = Run(settings, data, MEMBER, 6), 0.0
    for t in range(1, 7):
        train(plain.learner)
        plain.settle()
        mean += 3 / (2 + t) * (plain.learner.arrays[0] - mean)
    averaging = settings.stopped_by(averaging=2)
    trained = train_member(averaging, data)
    assert trained.training.best_epoch == 6
    assert trained.training.loss_curve == plain.learner.loss_curve
    first = plain.learner.network.views(mean)[0]
    np.testing.assert_allclose(trained.coefs[0], first, atol=1e-6)


def test_a_run_is_freed_without_the_garbage_collector(job):
    run = Run(*job, MEMBER, 6)
    assert run.early_stopping is not None
    left = weakref.ref(run)
    del run
    assert left() is None


def test_a_member_with_time_to_spare_trains_as_without_a_limit(job):
    alone, planned = train_member(*job, seconds=1e6), train_member(*job)
    np.testing.assert_array_equal(alone.coefs[0], planned.coefs[0])


def test_a_member_out_of_time_stops_after_one_call(job):
    trained = train_member(*job, seconds=1e-9)
    assert (trained.training.stop_reason, trained.training.n_epochs) == ("max_time", 1)
