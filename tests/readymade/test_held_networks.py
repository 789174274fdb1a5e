"""The networks that a ready-made committee holds, hands out and stores."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcommittee as fc
from fastcommittee._storage.drafts import Draft
from fastcommittee._storage.migrations.version_3.readymade import migrate_readymade

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = {"cv": 2, "max_iter": 3, "n_jobs": 1, "random_state": 0}


@pytest.mark.parametrize("kind", [fc.CommitteeClassifier, fc.CommitteeRegressor])
def test_editing_a_network_leaves_the_committee_alone(kind, iris):
    X, y = iris
    model = kind(2, families=["networks"], **QUICK).fit(X, y)
    before = model.predict_members(X)
    for array in *model.estimators_[0].coefs_, *model.estimators_[0].intercepts_:
        array[:] = 0
    for one in model, pickle.loads(pickle.dumps(model)):
        assert_array_equal(one.predict_members(X), before)


@pytest.mark.parametrize("family", ["networks", "linear"])
def test_networks_that_left_inputs_out_can_be_saved(family, rng, tmp_path):
    X = np.column_stack([np.arange(120), rng.normal(size=120)])
    model = fc.CommitteeRegressor(2, families=[family], time_feature=0, **QUICK)
    fc.save(model.fit(X, X[:, 1]), tmp_path / "model.fcm")
    assert_array_equal(fc.load(tmp_path / "model.fcm").predict(X), model.predict(X))


def test_a_member_of_format_2_loses_moments_of_another_shape(iris):
    mlp = fc.MLPRegressor(hidden_layer_sizes=3, max_iter=1, random_state=0).fit(*iris)
    network = mlp._model_
    checkpoint = replace(network.training.checkpoint, moments=[[np.ones(2, "f")]] * 2)
    training = replace(network.training, checkpoint=checkpoint)
    mlp._model_ = replace(network, training=training)
    draft = Draft("NetworkEnsemble", {"members": [mlp], "layers": [network.layers]})
    migrate_readymade(draft)
    (migrated,) = draft.fields["stored"]
    migrated.check_stored(4, 1)
    assert_array_equal(migrated.predict(iris[0]), network.predict(iris[0]))
