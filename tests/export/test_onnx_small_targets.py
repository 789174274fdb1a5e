"""A graph keeps targets that are far below 1."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastcommittee as fc

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.mark.parametrize("scale", [1e-50, 1e-15, 2e-6])
def test_small_targets_survive_their_logarithm(scale, curve):
    X, y = curve[0].astype(np.float32), scale * (5 + curve[1])
    model = fc.CommitteeRegressor(
        loss="squared_log_error", cv=2, max_iter=20, effort="fast", random_state=0
    )
    graph = fc.to_onnx(model.fit(X, y), always_double=True).SerializeToString()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    (found,) = session.run(None, {"X": X.astype(np.float64)})
    assert_allclose(found, model.predict(X.astype(np.float64)), rtol=1e-5)
