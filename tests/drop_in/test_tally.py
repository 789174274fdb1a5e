"""The verdict on scikit-learn's tests."""

from types import SimpleNamespace

import pytest
from drop_in.tally import Tally, report_file


@pytest.mark.parametrize(
    ("n_passed", "other", "is_passed"),
    [
        (19, "differs", True),
        (18, "differs", False),
        (18, "skipped", False),
        (99, "unexpected", False),
        (0, "private", False),
    ],
)
def test_a_file_needs_95_percent_and_no_unknown_failure(n_passed, other, is_passed):
    outcomes = {str(i): ("passed", "") for i in range(n_passed)} | {"odd": (other, "")}
    assert report_file("test_some.py", outcomes) == is_passed


@pytest.mark.parametrize("is_exact", [True, False])
def test_only_the_listed_release_must_have_every_listed_test(is_exact):
    tally = Tally({"some: gone": "our text"}, {}, {}, is_exact)
    tally.outcomes["test_some.py"]["some: other"] = "passed", ""
    assert tally.report() != is_exact


@pytest.mark.parametrize("name", ["some: listed", "some: new"])
def test_an_unknown_failure_is_unexpected_in_any_release(name):
    tally = Tally({}, {}, {"some: listed": ("its symptom", "a reason")}, is_exact=False)
    call = SimpleNamespace(excinfo=SimpleNamespace(exconly=lambda: "another symptom"))
    report = SimpleNamespace(outcome="failed", failed=True, passed=False, skipped=False)
    assert tally._judged(name, call, report)[0] == "unexpected"
