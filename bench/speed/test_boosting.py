"""Workload F: AdaBoost of 400 stumps on 100,000 x 20, the whole fit.

scikit-learn would take minutes, so it runs 20 rounds and its time is scaled to 400. Its
rounds all cost the same, since each sorts the features again.
"""

import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification

from fastcommittee import AdaBoostClassifier

from ..race import CORES, OURS, Case
from .conftest import RESULTS

ROUNDS, SHORT_ROUNDS = 400, 20
CASE = Case(
    "F",
    f"{ROUNDS} stumps (scikit-learn scaled from {SHORT_ROUNDS})",
    ROUNDS,
    "round",
    100,
    asides=("LightGBM",),
)


@pytest.fixture(scope="module")
def data():
    return make_classification(100_000, 20, n_informative=10, random_state=0)


@pytest.mark.parametrize("case", [CASE], ids=str)
class TestStumps:
    """Each contender checks that it did all of its rounds, and learnt."""

    @pytest.mark.parametrize("contender", [OURS])
    def test_ours(self, race, data):
        """Validation and binning are timed too."""
        model = AdaBoostClassifier(n_estimators=ROUNDS, n_jobs=CORES)
        race(lambda: model.fit(*data))
        assert len(model.estimators_) == ROUNDS
        assert model.score(*data) > 0.8

    @pytest.mark.parametrize("contender", ["scikit-learn"])
    def test_scikit_learn(self, race, data, case, contender):
        """It does the same job: ours is as accurate after as many rounds."""
        model = ensemble.AdaBoostClassifier(n_estimators=SHORT_ROUNDS, random_state=0)
        race(lambda: model.fit(*data), rounds=1)
        if seconds := RESULTS.seconds[case][contender]:
            RESULTS.record(case, contender, seconds * ROUNDS / SHORT_ROUNDS)
        ours = AdaBoostClassifier(n_estimators=SHORT_ROUNDS).fit(*data)
        assert len(model.estimators_) == SHORT_ROUNDS
        assert ours.score(*data) == pytest.approx(model.score(*data), abs=0.01)

    @pytest.mark.parametrize("contender", ["LightGBM"])
    def test_lightgbm(self, race, data):
        """Its stumps follow the gradient of the log loss, which is another job."""
        model = pytest.importorskip("lightgbm").LGBMClassifier(
            n_estimators=ROUNDS, num_leaves=2, n_jobs=CORES, verbose=-1
        )
        race(lambda: model.fit(*data))
        assert model.booster_.num_trees() == ROUNDS
        assert (model.booster_.predict(data[0]).round() == data[1]).mean() > 0.8
