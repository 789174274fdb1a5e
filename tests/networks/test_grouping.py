"""The choice among the per-row kernels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcommittee as fc
from fastcommittee._base.data.plan import Member, Selection
from fastcommittee._core import dispatch
from fastcommittee._networks.training import grouping


def job(sizes, **parameters):
    X, y = np.zeros((40, sizes[0])), np.arange(40) % sizes[-1]
    estimator = fc.MLPClassifier.textbook(sizes[1:-1], **parameters)
    examples = estimator._examples(estimator._training_data(X, y))
    return estimator._settings(examples), examples


def tasks_for(sizes, n_members, n_workers=1, **parameters):
    plan = [Member(seed, Selection()) for seed in range(n_members)]
    tasks = grouping.make_tasks(*job(sizes, **parameters), plan, n_workers)
    assert [member for task in tasks for member in task.members] == plan
    return tasks


def layout(tasks):
    (kind,) = {(task.side_by_side, task.as_quartet) for task in tasks}
    return ["alone", "lanes", "quartet"][sum(kind)]


@pytest.mark.parametrize(
    ("sizes", "n_members", "expected"),
    [
        ((2, 2, 2), 1, "alone"),
        ((8, 5, 2), 32, "lanes"),
        ((36, 15, 6), 32, "quartet"),
        ((16, 16, 16), 4, "quartet"),
        ((960, 3, 4), 32, "alone"),
    ],
)
def test_the_kernel_follows_the_shape_and_not_the_workers(
    isa, sizes, n_members, expected
):
    found = {layout(tasks_for(sizes, n_members, n)) for n in (1, 2, 64)}
    assert len(found) == 1
    if dispatch.lanes() > 4:  # or else a quartet is just one vector of members
        assert found == {expected}


@pytest.mark.parametrize("parameters", [{"batch_size": 2}, {"dropout": 0.1}], ids=str)
def test_the_block_kernels_take_one_member_at_a_time(parameters):
    assert layout(tasks_for((8, 5, 2), 32, **parameters)) == "alone"


def test_a_task_on_many_rows_has_few_members(monkeypatch):
    monkeypatch.setattr(grouping, "MANY_ROWS", 20)
    sizes = {len(task.members) for task in tasks_for((8, 5, 2), 32)}
    assert sizes == {grouping.FEW_MEMBERS}


def test_only_a_tiny_lone_network_gives_up_the_widest_vectors(isa):
    settings, widest = job((2, 2, 2))[0], dispatch.lanes()
    assert settings.network(2, is_alone=True).lanes == min(widest, 8)
    assert settings.network(2).lanes == widest
    assert settings.network(500, is_alone=True).lanes == widest


@pytest.mark.kernels
@pytest.mark.parametrize(("sizes", "n_members"), [((4, 3), 37), ((36, 15), 7)])
def test_members_side_by_side_have_the_same_bits_for_any_n_jobs(
    isa, rng, sizes, n_members
):
    X, y = rng.normal(size=(40, sizes[0])), np.arange(40) % 6
    member = fc.MLPClassifier.textbook(sizes[1:], max_iter=3)
    one, three = (
        fc.BaggingClassifier(member, n_members, n_jobs=n, random_state=0).fit(X, y)
        for n in (1, 3)
    )
    assert_array_equal(one.predict_members(X), three.predict_members(X))
