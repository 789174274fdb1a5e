"""A foreign tree that holds anything unknown is refused, and never converted wrongly."""

import numpy as np
import pytest
from numpy.lib.recfunctions import append_fields
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeClassifier

import fastcommittee as fc

X = np.arange(120.0).reshape(-1, 1) % 12 * 10
Y = X[:, 0] % 30 == 0


class LaterTree:
    """A ``tree_`` as a later release might have it, with one more field in each node."""

    def __init__(self, tree, slope):
        self.tree, self.slope = tree, slope

    def __getattr__(self, name):
        return getattr(self.tree, name)

    def __getstate__(self):
        state = self.tree.__getstate__()
        nodes = state["nodes"][["left_child", "right_child"]]
        slopes = np.full(len(nodes), self.slope)
        return state | {"nodes": append_fields(nodes, "slope", slopes, usemask=False)}


def check_refused(model, path, message):
    with pytest.raises(ValueError, match=f"Cannot save .*{message}"):
        fc.save(model, path)
    with pytest.raises(ValueError, match=f"to_onnx cannot .*{message}"):
        fc.to_onnx(model)


def test_categorical_features_are_refused(tmp_path):
    tree = DecisionTreeClassifier()
    if has_categories := "categorical_features" in tree.get_params():
        tree.set_params(categorical_features=[0])
    model = fc.BaggingClassifier(tree, 3, random_state=0).fit(X, Y)
    if not has_categories:  # as scikit-learn 1.10 marks them
        model.estimators_[1].is_categorical_ = np.array([True])
    check_refused(model, tmp_path / "model.fcm", "categorical_features")


@pytest.mark.parametrize("name", ["smoothing", "offsets_", "_encoder", "predict_proba"])
def test_unknown_attributes_must_be_unset(name, tmp_path):
    model = fc.BaggingClassifier(n_estimators=3, random_state=0).fit(X, Y)
    model.estimators_[0].unset_ = None
    fc.save(model, tmp_path / "model.fcm")
    setattr(model.estimators_[2], name, np.ones)
    check_refused(model, tmp_path / "model.fcm", f"holds {name}")


def test_unknown_fields_of_the_nodes_must_be_zero(tmp_path):
    model = fc.BaggingClassifier(n_estimators=3, random_state=0).fit(X, Y)
    member, path = model.estimators_[1], tmp_path / "model.fcm"
    member.tree_ = LaterTree(member.tree_, 0)
    fc.save(model, path)
    assert_array_equal(fc.load(path).predict_proba(X), model.predict_proba(X))
    member.tree_.slope = 1
    check_refused(model, path, r"holds tree_\.slope")
