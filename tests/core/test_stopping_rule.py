"""The rule by which all training stops."""

import math

import pytest

from fastcommittee._core.stopping import StoppingRule


def steps_taken(rule, losses):
    for step, loss in enumerate(losses, 1):
        rule.update(loss)
        if rule.is_exhausted():
            return step
    return None


@pytest.mark.parametrize(
    ("arguments", "options", "losses", "expected"),
    [
        ((1,), {}, [3, 2, 2, 2, 1], 4),
        ((1,), {"accepts_ties": True}, [3, 2, 2, 2, 1], None),
        ((1,), {}, [3, 4, 2, 4, 1, 4], None),
        ((1, 0.5), {}, [3, 2.9, 2.8, 1], 3),
        ((0, 0.5), {}, [300, 290], None),
        ((0, 0.5), {"is_relative": True}, [300, 290], 2),
        ((1,), {}, [1, math.nan, math.nan], 3),
        ((), {}, [1] * 50, None),
    ],
)
def test_when_it_is_exhausted(arguments, options, losses, expected):
    assert steps_taken(StoppingRule(*arguments, **options), losses) == expected


def test_a_small_gain_is_the_best_and_still_a_stall():
    rule = StoppingRule(5, tol=0.5)
    assert [rule.update(3), rule.update(2.9, 4), rule.update(2.95)] == [
        True,
        True,
        False,
    ]
    assert (rule.best_loss, rule.n_stalled, rule.is_exhausted()) == (2.9, 5, False)
