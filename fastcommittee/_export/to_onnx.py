"""The public function, which needs the onnx package only once it is called."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from sklearn.base import BaseEstimator

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: BaseEstimator, *, always_double: bool = False) -> "ModelProto":
    """Turn a fitted model into an ONNX graph that predicts as it does.

    A model fitted on an array has one input, ``X``. That is float32, or float64 if
    rounding to float32 would change the model's answers. One fitted on a data frame
    has an input for each column that it uses, named as the column and shaped rows x 1:
    float64 for numbers and booleans (NaN where missing), and strings for categories
    (empty where missing).

    A regressor's output is ``prediction``. A classifier's are ``label`` and
    ``probabilities``, or ``label`` and ``scores`` if it has no `predict_proba`. They are
    shaped as the model's own, and the numbers are float64.

    Parameters
    ----------
    model : estimator
        A ready-made committee, an MLP, a delta rule, a perceptron, a stump, a tree or
        boosted trees, or averaging or bagging of those or of scikit-learn's decision trees.
        A model that reads free text is refused: fit it with ``text_features=None``.
    always_double : bool, default=False
        Whether ``X`` is float64 in any case, so that its type is the same after every fit.

    Returns
    -------
    onnx.ModelProto
        Write it with ``onnx.save``.

    Warns
    -----
    UserWarning
        For each column of dates, durations or numbers spelt as text. A graph cannot read
        those, and the warning says which number its input takes.
    """
    if find_spec("onnx") is None:
        raise ImportError("to_onnx needs the onnx package: install the `onnx` extra.")
    from .converters import convert

    return convert(model, always_double)
