"""Networks as members of a ready-made committee."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.data.plan import Member, Selection
from ..._base.models.model import Model
from ..._base.parallel.tasks import Progress
from ..._base.stored import InconsistencyError, expect
from ..._networks.architecture import Readout
from ..._networks.estimators.base import as_estimator
from ..._networks.estimators.mlp import BaseMLP
from ..._networks.estimators.mlp_classifier import MLPClassifier
from ..._networks.estimators.mlp_regressor import MLPRegressor
from ..._networks.model import NetworkModel
from ..._networks.training.examples import Examples, class_examples, number_examples
from ..._networks.training.output_layers import (
    OutputLayer,
    class_outputs,
    number_outputs,
)
from ..._networks.training.trainer import train_networks
from ..problem import Problem
from ..settings import (
    CLASS_HYPERPARAMETERS,
    EFFORTS,
    NUMBER_HYPERPARAMETERS,
    OTHER_KINDS,
    Hyperparameters,
    Overrides,
    Sizes,
    choose_refits,
    choose_sizes,
    member_settings,
    mlp_parameters,
)
from ..target_units import TargetUnits
from .base import LEAST_MEMBERS, Candidate, Curve, Stages, Trained

# Networks that are best before this share of their epochs are held back by noise, which the
# folds' members average out better than a few refits do.
LONG_RUN = 0.4
STAYING = 2  # networks of the folds, for each refit that there might have been
FEW_FOLDS = 2  # whose networks are so few that they stay beside the refits
LARGEST_HALF = np.finfo(np.float16).max
LEAST_COMPLEMENT = 2.0**-25  # of a float32 probability that was rounded to 1


@dataclass(frozen=True, kw_only=True)
class NetworkCandidate(Candidate):
    """Networks of one size, which take the ``choices`` of hyperparameters in turn.

    Without refits, ``n_staying`` of the folds' networks would predict if they had all the
    weight. More would cost time and room at prediction, for a gain within the noise.
    """

    averages_scores: ClassVar[bool] = False

    examples: Examples
    output_layer: OutputLayer
    choices: Sequence[Hyperparameters]
    sizes: Sizes
    n_staying: int = 0

    @classmethod
    def of(
        cls,
        family: str,
        problem: Problem,
        choices: Sequence[Hyperparameters],
        sizes: Sizes,
    ) -> Self:
        """Lay a problem out for networks of one size."""
        if problem.data.n_classes:
            examples = class_examples(problem.data)
            output_layer = class_outputs(problem.data)
        else:
            examples = number_examples(problem.data, problem.loss)
            output_layer = number_outputs(examples, problem.loss)
        return cls(
            family=family,
            problem=problem,
            length=sizes.n_epochs,
            examples=examples,
            output_layer=output_layer,
            choices=choices,
            sizes=sizes,
        )

    @classmethod
    def plan(cls, family: str, problem: Problem, overrides: Overrides) -> list[Self]:
        """Plan the usual networks and, unless the user has sized them, other kinds."""
        n_classes = problem.data.n_classes
        choices = CLASS_HYPERPARAMETERS if n_classes else NUMBER_HYPERPARAMETERS
        sizes = choose_sizes(problem.n_rows, n_classes, overrides)
        n_refits = choose_refits(len(problem.data), overrides)
        n_given = overrides.n_networks
        n_owed = max(n_given, len(problem.folds)) if n_given else 0
        usual = replace(
            cls.of(family, problem, choices, sizes),
            n_members=max(n_owed, 1),
            min_members=n_owed,
            n_refits=0 if overrides.n_networks else n_refits,
            n_staying=STAYING * n_refits,
        )
        if overrides.n_networks or overrides.hidden_layer_sizes is not None:
            return [usual]
        kinds = EFFORTS[overrides.effort].other_kinds
        if problem.is_ample:
            kinds = tuple(kind for kind in kinds if not OTHER_KINDS[kind].is_for_noise)
        return [usual, *(usual._other_kind(kind, overrides) for kind in kinds)]

    def _other_kind(self, kind: str, overrides: Overrides) -> Self:
        chosen, multiples, share_of_epochs, _ = OTHER_KINDS[kind]
        width = self.sizes.hidden_layer_sizes[0]
        hidden = tuple(width * multiple for multiple in multiples)
        return replace(
            self,
            kind=kind,
            n_members=1,
            min_members=0,
            length=overrides.n_epochs or math.ceil(share_of_epochs * self.length),
            choices=[chosen],
            sizes=replace(self.sizes, hidden_layer_sizes=hidden),
        )

    def count_refits(self, weight: float, lengths: Sequence[int]) -> int:
        if self.n_refits == 0:
            return 0
        count = round(weight * self.n_refits)
        if len(self.problem.folds) <= FEW_FOLDS:
            return max(count, 1)
        is_long = max(lengths, default=0) >= LONG_RUN * self.length
        return max(count, LEAST_MEMBERS) if is_long else 0

    def count_staying(self, weight: float, n_refits: int) -> int | None:
        if n_refits:
            return None if len(self.problem.folds) <= FEW_FOLDS else 0
        return max(round(weight * self.n_staying), self.min_members, LEAST_MEMBERS)

    def train(
        self, index: int, seed: int, seconds: float, progress: Progress
    ) -> Trained:
        fold, held_out = self.fold(index), self.stopping_rows(index, seed)
        # Each round of the folds mixes the choices, and each fold meets them in turn.
        n_rounds, place = divmod(index, len(self.problem.folds))
        chosen = self.choices[(n_rounds + place) % len(self.choices)]
        chosen = chosen.for_rows(self.problem.n_rows)
        if not chosen.bin_scale and not fold.is_bin.all():
            fold = fold.reading(~fold.is_bin)
        reads_all = len(fold.features) == self.problem.data.X.shape[1]
        features = None if reads_all else fold.features
        selection = Selection(fold.rows, features, held_out, self.problem.recency)
        sizes = replace(self.sizes, n_epochs=self.length)
        settings = member_settings(
            chosen, sizes, self.output_layer, fold.is_bin, stops=held_out is not None
        )
        answers: list[np.ndarray] = []
        if self.keeps_answers(index, self.length // settings.stopping.interval + 1):
            settings = settings.stopped_by(
                observer=lambda outputs: answers.append(self._answers(outputs))
            )
        (network,) = train_networks(
            self.examples,
            settings,
            [Member(seed, selection, f"member {index}")],
            progress,
            seconds=seconds,
            must_converge=False,
        )
        inputs = np.isin(np.arange(self.problem.data.X.shape[1]), fold.features)
        parameters = mlp_parameters(
            settings, self.problem.loss_name, self.problem.loss_parameter, seed
        )
        network, training = _in_halves(network), network.training
        stages = self._stages(network, answers, held_out)
        return Trained(
            network, training.stop_reason, training.n_epochs, stages, parameters, inputs
        )

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        """Copy a network's outputs, with the probability of the first of two classes."""
        if self.problem.data.n_classes != 2:
            return outputs.copy()
        return np.hstack([np.maximum(1 - outputs, LEAST_COMPLEMENT), outputs])

    def _stages(
        self,
        network: NetworkModel,
        answers: list[np.ndarray],
        held_out: np.ndarray | None,
    ) -> list[Stages]:
        """Return none for a run that was cut short, whose epochs are not like the others'."""
        (curve,) = self.curves(network)
        if not curve.is_held_out or network.training.stop_reason == "max_time":
            return []
        # A network does not answer for rows of weight 0.
        are_whole = (
            answers and held_out is not None and len(answers[0]) == len(held_out)
        )
        return [Stages(curve, answers if are_whole else None)]

    @staticmethod
    def widened(model: Model, inputs: np.ndarray) -> NetworkModel:
        assert isinstance(model, NetworkModel)
        coefs = [weights.astype(np.float32, copy=False) for weights in model.coefs]
        return replace(model, coefs=coefs).widened(np.flatnonzero(inputs), len(inputs))

    @staticmethod
    def curves(model: Model) -> list[Curve]:
        assert isinstance(model, NetworkModel)
        training = model.training
        if training.validation_losses:
            losses = np.array(training.validation_losses)
            return [Curve(training.validation_epochs(), losses, is_held_out=True)]
        losses = np.array(training.loss_curve or [])
        return [Curve(np.arange(1, len(losses) + 1), losses, is_held_out=False)]

    @staticmethod
    def public_member(
        model: Model,
        parameters: Mapping[str, object] | None,
        classes: np.ndarray | None,
        units: TargetUnits | None,
    ) -> BaseMLP:
        """Return a fitted MLP that answers in the user's units."""
        assert isinstance(model, NetworkModel)
        # Copies, so that the user's changes to them leave the committee alone.
        coefs, intercepts = copy.deepcopy(model.layers)
        if units is not None:
            coefs[-1], intercepts[-1] = units.restored_layer(
                coefs[-1], intercepts[-1], is_exponential=model.output == "exp"
            )
        network = replace(model, coefs=coefs, intercepts=intercepts)
        mlp = _unfitted(network, parameters)
        return as_estimator(network, mlp, classes, mlp.random_state)

    @staticmethod
    def check_member(
        model: Model,
        parameters: Mapping[str, object] | None,
        like: CompactRows,
        n_classes: int,
        n_scores: int,
    ) -> None:
        if not isinstance(model, NetworkModel):
            raise InconsistencyError("a member is not a network")
        model.check_stored(like.shape[1], n_scores)
        readout = Readout("numbers", n_scores)
        if n_classes:
            readout = Readout("classes", n_classes)
        is_own = model.readout == readout and model.n_units == n_scores
        expect(is_own, "a member has other outputs")
        expect(not model.skip_connections, "a member has skip connections")
        _unfitted(model, parameters)._check_parameters()


def _in_halves(network: NetworkModel) -> NetworkModel:
    """Keep the hidden layers' weights as float16, whose errors are far below their noise."""
    *hidden, last = network.coefs
    halves = [
        own.astype(np.float16) if np.abs(own).max() <= LARGEST_HALF else own
        for own in hidden
    ]
    return replace(network, coefs=[*halves, last])


def _unfitted(
    network: NetworkModel, parameters: Mapping[str, object] | None
) -> BaseMLP:
    mlp = MLPRegressor() if network.readout.kind == "numbers" else MLPClassifier()
    return mlp.set_params(**parameters or {})
