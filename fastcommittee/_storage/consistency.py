"""Whether a loaded estimator's attributes agree with each other.

Each class lists what a fitted one must hold. The compiled layer checks every shape again
before it reads, but a damaged file should fail on opening, not at some later prediction.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._tables.fields import Category
from .._tables.numbers import CYCLES
from .._tables.spelling import READERS
from .expectations import (
    MAX_SIZE,
    array,
    count,
    expect,
    indices,
    members,
    n_classes,
    n_targets,
)


def check_network(model: Any) -> None:
    """Check a multi-layer perceptron, a delta rule or a perceptron."""
    (coefs, intercepts), wiring = model._layers(), model._wiring()
    shapes = wiring.network(model.n_features_in_).shapes
    shapes = [*shapes, *((n_units,) for _, n_units in shapes)]
    saved = model._checkpoint_
    for arrays in [[*coefs, *intercepts], *([] if saved is None else saved.moments)]:
        expect(len(arrays) == len(shapes), model, "weights and biases differ in number")
        for one, shape in zip(arrays, shapes, strict=True):
            array(model, "an array of weights", "f", *shape, value=one)
    n = n_targets(model)
    if hasattr(model, "classes_"):
        expect(
            isinstance(model._multilabel_, bool),
            model,
            "_multilabel_ has the wrong type",
        )
        allowed = (n, 1 if n == 2 and not model._multilabel_ else n)
    else:
        allowed = (n, 2 * n if hasattr(model, "coefs_") else n)
    expect(
        wiring.sizes[-1] in allowed, model, "the output units do not match the targets"
    )
    if hasattr(model, "coefs_"):
        n_outputs = wiring.sizes[-1] if hasattr(model, "classes_") else n
        count(model, "n_outputs_", n_outputs, n_outputs)
    if saved is not None:
        numbers = (
            saved.epochs,
            saved.rows_seen,
            saved.stalled_epochs,
            saved.counters[0] // 4,
        )
        is_within = 0 <= saved.seed < 2**32 and all(0 <= n < 2**62 for n in numbers)
        expect(
            is_within and 0 <= saved.rate_factor <= 1,
            model,
            "a counter is out of range",
        )
        expect(isinstance(model.loss_curve_, list), model, "loss_curve_ is not a list")


def check_static_committee(model: Any) -> None:
    """Check an averaging or a bagging committee."""
    n_features = model.n_features_in_
    if hasattr(type(model), "estimators_samples_"):
        columns = model.estimators_features_[: len(model.estimators_)]
        n_features = [
            len(indices(model, "estimators_features_", n_features, value=own))
            for own in columns
        ]
        indices(model, "_all_features_", model.n_features_in_, model.n_features_in_)
        for member in model._plan_:
            for pool in (*member.rule.rows, *filter(None, [member.rule.features])):
                is_within = 0 < pool.n <= MAX_SIZE and 0 < pool.size <= MAX_SIZE
                lengths = {
                    len(one) for one in (pool.names, pool.weights) if one is not None
                }
                expect(
                    is_within and lengths <= {pool.n} and 0 <= member.seed < 2**32,
                    model,
                    "a bag's sizes disagree",
                )
    n_members = len(members(model, n_features))
    if hasattr(model, "best_index_"):
        count(model, "best_index_", 0, n_members - 1)


def check_stump(model: Any) -> None:
    """Check a stump, whose feature is -1 if it does not split."""
    count(model, "feature_", -1, model.n_features_in_ - 1)
    expect(isinstance(model.threshold_, float), model, "threshold_ is not a number")
    array(model, "leaf_probabilities_", "f", 2, n_classes(model))


def check_adaboost(model: Any) -> None:
    """Check a boosted classifier or regressor."""
    n_members = len(members(model, model.n_features_in_))
    array(model, "estimator_weights_", "f", n_members)
    array(model, "estimator_errors_", "f", n_members)
    array(model, "sample_weights_", "f", None)
    if hasattr(model, "classes_"):
        count(model, "n_classes_")
        expect(isinstance(model._is_real_, bool), model, "_is_real_ has the wrong type")


def check_filtering(model: Any) -> None:
    """Check a committee boosted by filtering."""
    n_classes(model)
    array(model, "estimator_errors_", "f", len(members(model, model.n_features_in_)))


def check_mixture(model: Any) -> None:
    """Check a mixture of experts."""
    mixture, units, n_outputs = model._mixture_, model._units_, n_targets(model)
    tree, n_inputs = (
        mixture.tree,
        len(
            indices(
                model,
                "expert_columns",
                model.n_features_in_,
                value=units.expert_columns,
            )
        ),
    )
    n_gate_inputs = len(
        indices(model, "gate_columns", model.n_features_in_, value=units.gate_columns)
    )
    array(model, "gates", "f", tree.n_branches, 1 + n_gate_inputs, value=mixture.gates)
    for layer in mixture.layers:
        n_inputs = array(
            model, "a layer", "f", tree.n_leaves, None, 1 + n_inputs, value=layer
        ).shape[1]
    expect(
        mixture.layers and n_inputs == n_outputs,
        model,
        "the experts' outputs are wrong",
    )
    scalings = [(units.inputs, model.n_features_in_)]
    if hasattr(model, "classes_"):
        expect(
            mixture.log_stds is None and units.targets is None,
            model,
            "classes have a scale",
        )
    else:
        array(model, "log_stds", "f", tree.n_leaves, n_outputs, value=mixture.log_stds)
        scalings.append((units.targets, n_outputs))
    for scaling, n in scalings:
        array(model, "centres", "f", n, value=scaling.centres)
        expect(
            (array(model, "scales", "f", n, value=scaling.scales) > 0).all(),
            model,
            "a scale is not positive",
        )
    if model._momentum_ is not None:
        array(
            model,
            "moments",
            "f",
            2,
            len(mixture.flat()),
            value=model._momentum_.moments,
        )


def check_encoder(model: Any) -> None:
    """Check a table encoder."""
    names = model._names_
    expect(
        names is None or len(names) == model.n_features_in_,
        model,
        "it has the wrong names",
    )
    for field in model._fields_:
        expect(
            0 <= field.place < model.n_features_in_, model, "a column is out of range"
        )
        (_check_category if isinstance(field, Category) else _check_quantity)(
            model, field
        )
    for steps in model._steps_:
        n_steps = len(
            indices(model, "a step's column", len(model._parts()), value=steps.columns)
        )
        array(model, "thresholds", "f", n_steps, value=steps.thresholds)
        array(model, "shares", "f", n_steps, value=steps.shares)
    crowded = model._crowded().values()
    for tables in model._means_:
        for means, first, n_codes in zip(
            tables, model._means_[0], crowded, strict=True
        ):
            array(model, "the target means", "f", n_codes, first.shape[1], value=means)


def _check_category(model: Any, field: Any) -> None:
    levels, n_codes = field.levels, len(field.levels.labels) + 1
    n_rows, n_indicators = array(
        model, "indicators", "f", None, None, value=levels.indicators
    ).shape
    expect(
        n_indicators < n_rows <= n_codes,
        model,
        "the indicators do not match the labels",
    )
    array(
        model, "frequencies", "f", n_codes * levels.has_many, value=levels.frequencies
    )


def _check_quantity(model: Any, field: Any) -> None:
    is_known = field.kind in READERS and field.scales.keys() <= {"", *CYCLES}
    expect(is_known, model, "a column is of an unknown kind")
    for scale in field.scales.values():
        n_bins = len(array(model, "bin_means", "f", None, value=scale.bin_means))
        array(model, "knots", "f", n_bins + bool(n_bins), value=scale.knots)


def check_ready_committee(model: Any) -> None:
    """Check a ready-made committee."""
    encoder, n_features = model.encoder_, model.n_features_in_
    count(encoder, "n_features_in_", n_features, n_features)
    wirings = {one._wiring() for one in members(model, encoder._width())}
    expect(len(wirings) == 1, model, "the members differ in shape")
    sizes = wirings.pop().sizes
    expect(
        isinstance(model.oof_prediction_, np.ndarray),
        model,
        "oof_prediction_ has the wrong type",
    )
    if hasattr(model, "classes_"):
        array(
            model, "offsets", "f", n_classes(model), value=model._calibration_.offsets
        )
        return
    noise = model._noise_
    for values in (model._centre_, model._scale_, noise.usual, noise.variance):
        array(model, "a scale of the targets", "f", sizes[-1], value=values)
    array(model, "the conformal scores", "f", None, sizes[-1], value=noise.scores)
    n_clues = (
        len(
            indices(model, "the noise's columns", encoder._width(), value=noise.columns)
        )
        + sizes[-1]
    )
    for layers in model._layers():
        _check_chain(model, layers, encoder._width(), sizes[-1])
    for layers in noise.networks:
        _check_chain(model, layers, n_clues, sizes[-1])


def _check_chain(model: Any, layers: Any, n_inputs: int, n_outputs: int) -> None:
    for coef, intercept in zip(*layers, strict=True):
        n_inputs = array(
            model, "an array of weights", "f", n_inputs, None, value=coef
        ).shape[1]
        array(model, "an array of biases", "f", n_inputs, value=intercept)
    expect(
        layers[0] and n_inputs == n_outputs, model, "a network has the wrong outputs"
    )


CHECKS: dict[str, Callable[[Any], None]] = {
    "AdaBoost": check_adaboost,
    "Averaging": check_static_committee,
    "Bagging": check_static_committee,
    "BoostingByFiltering": check_filtering,
    "Committee": check_ready_committee,
    "DeltaRule": check_network,
    "MLP": check_network,
    "MixtureOfExperts": check_mixture,
    "Perceptron": check_network,
    "Stump": check_stump,
    "TableEncoder": check_encoder,
}


def check_fitted_state(model: Any) -> None:
    """Refuse a fitted estimator whose parts do not belong together."""
    if not any(name.endswith("_") for name in vars(model)):
        return
    model._check_parameters()
    n_features = count(model, "n_features_in_")
    if hasattr(model, "feature_names_in_"):
        array(model, "feature_names_in_", "OU", n_features)
    family = type(model).__name__.removesuffix("Classifier").removesuffix("Regressor")
    CHECKS[family](model)
