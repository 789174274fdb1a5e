"""The ready-made committees: the encoder, the blend, and the way to the user's units."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from .._base.losses import LogLoss, Loss
from .._networks.model import NetworkModel
from .._readymade.blend import Subcommittee
from .._readymade.estimators.classifier import CommitteeClassifier
from .._readymade.estimators.regressor import CommitteeRegressor
from .._readymade.families.tree_member import (
    TreeMember,
    joined_columns,
    on_joined_columns,
)
from .._readymade.trend import Trend, time_field
from .._tables.schema import Schema
from .._trees.boosted.complete import CompleteTrees
from . import links
from .answer import Answer
from .boosted import Binned, complete_trees
from .dates import seconds_of_digits
from .derived import derived_column
from .graph import Value, side_by_side, total
from .inputs import GraphInputs
from .networks import network_scores
from .precision import scale_needs_doubles
from .table import EncodedValues, encoded, level_codes


def committee_classifier(model: CommitteeClassifier, inputs: GraphInputs) -> Answer:
    """Convert the blend and its calibration."""
    scores, (power, offsets) = _scores(model, inputs), model._calibration_
    factors = LogLoss(len(model.classes_)).logits(np.full(model._n_scores, power))
    chosen = logits = scores.op("Mul", factors).op("Add", offsets)
    encoding = model._model_.encoding
    for key, again in model._new_levels_:
        levels = encoding.fields[key.field].categories()
        assert levels is not None
        codes = dict(level_codes(encoding, inputs))[key.field]
        is_new = codes.op("Equal", np.int64(len(levels.labels)))
        own = logits.op("Mul", again.power).op("Add", again.offsets)
        chosen = is_new.where(own, chosen)
    probabilities, rule = chosen.op("Softmax", axis=1), model._rule()
    if len(model.classes_) != 2:
        return Answer(probabilities, votes=probabilities.op("Mul", rule))
    # The threshold stands in for the first class's probability, and wins a tie.
    votes = probabilities.op("Mul", np.array([0.0, 1.0])).op(
        "Add", np.array([rule, 0.0])
    )
    return Answer(probabilities, votes=votes)


def committee_regressor(model: CommitteeRegressor, inputs: GraphInputs) -> Answer:
    """Convert the blend and its units. Deviations and intervals are left out."""
    units, loss = model._units_, model._model_.blend.loss
    standard = links.undo_link(_scores(model, inputs), loss, model._n_scores)
    values = standard.op("Mul", units.scale).op("Add", units.centre)
    if (trend := model._model_.trend) is not None:
        heights = _heights(trend, model._model_.encoding.schema, inputs)
        factors = heights.op("Mul", trend.is_growth * 1.0).op("Exp")
        values = values.op("Mul", factors).op(
            "Add", heights.op("Mul", ~trend.is_growth * 1.0)
        )
    if units.takes_log:
        values = links.expm1(values)
    return Answer(values.op("Max", np.where(units.is_non_negative, 0, -np.inf)))


def _heights(trend: Trend, schema: Schema, inputs: GraphInputs) -> Value:
    """Return rows x targets, as the sum of a ramp between each two knots."""
    field, knots = time_field(schema, trend.field), trend.knots
    inputs.require_doubles()
    times = inputs.quantity(field)
    if trend.digits == "yyyymm":
        times = times.op("Mul", 100.0).op("Add", 1.0)
    if trend.digits is not None:
        times = seconds_of_digits(times)
    times = times.op("IsNaN").where(trend.latest, times)
    ramps = times.op("Sub", knots[:-1]).op("Div", np.diff(knots))
    ramps = ramps.op("Max", 0.0).op("Min", 1.0)
    return ramps.op("MatMul", np.diff(trend.heights, axis=0)).op(
        "Add", trend.heights[0]
    )


def _scores(
    model: CommitteeClassifier | CommitteeRegressor, inputs: GraphInputs
) -> Value:
    encoding, blend = model._model_.encoding, model._model_.blend
    X = encoded(encoding, inputs)
    scales = [scale for field in encoding.fields for scale in field.aspects().values()]
    if any(map(scale_needs_doubles, scales)):
        inputs.require_doubles()
    parts = []
    for weight, part in blend.counting:
        if (convert := CONVERTERS.get(type(part.models[0]))) is None:
            raise ValueError(
                f"ONNX cannot express the family {part.family!r}. Fit without it, or "
                "serve the model from Python."
            )
        parts.append(convert(part, X, blend.loss).op("Mul", weight))
    return total(parts)


def _networks(part: Subcommittee, X: EncodedValues, loss: Loss) -> Value:
    networks = cast(list[NetworkModel], part.models)
    scores = [network_scores(X.matrix, network) for network in networks]
    if part.averages_scores:
        return total(scores).op("Div", float(len(scores)))
    answers = [links.undo_link(own, loss, networks[0].n_units) for own in scores]
    return links.link(total(answers).op("Div", float(len(answers))), loss)


def _trees(part: Subcommittee, X: EncodedValues, loss: Loss) -> Value:
    """Join the members' trees for each target into one sum. They share their bins."""
    members = cast(list[TreeMember], part.models)
    n_levelled, scores = len(X.codes), []
    n_encoded = n_levelled + len(X.layout.value_outputs)
    derived = joined_columns(members).columns
    flags = dict(members[0].flags.tolist())

    def column(place: int) -> Binned:
        if place < n_levelled:
            n_codes = X.layout.sizes[len(X.layout.sizes) - n_levelled + place] + 2
            return Binned(X.codes[place].cast(np.float64), np.arange(n_codes - 1) + 0.5)
        if place >= n_encoded:
            return derived_column(derived[place - n_encoded], X.schema, X.inputs)
        place -= n_levelled
        values = X.matrix.columns([X.layout.value_outputs[place]]).cast(np.float64)
        if place in flags:
            flag = X.matrix.columns([X.layout.value_outputs[flags[place]]])
            values = flag.op("Greater", np.float32(0)).where(np.nan, values)
        return Binned(values, members[0].bins.thresholds_of(place))

    for models in zip(*on_joined_columns(members, n_encoded), strict=True):
        trees, starts = [], []
        for model in models:
            scale, offset = model.scaling.scale, model.scaling.offset
            trees.append(replace(model.trees, values=model.trees.values * scale))
            starts.append(model.start.astype(np.float64) * scale + offset)
        sums = complete_trees(CompleteTrees.join(trees), column)
        scores.append(sums.op("Add", np.sum(starts, axis=0)))
    return side_by_side(scores).op("Div", float(len(members)))


# Each gives a subcommittee's raw scores, as float64.
CONVERTERS: dict[type, Callable[[Subcommittee, EncodedValues, Loss], Value]] = {
    NetworkModel: _networks,
    TreeMember: _trees,
}
