"""Networks as members of a ready-made committee."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..._base.data.plan import Member, Selection
from ..._base.parallel.tasks import Progress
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
    choose_members,
    choose_sizes,
    member_settings,
    mlp_parameters,
)
from .base import N_REFITS, Candidate, Trained
from .network_ensemble import NetworkEnsemble, NetworkMember


@dataclass(frozen=True)
class NetworkCandidate(Candidate):
    """Networks of one size, which take the ``choices`` of hyperparameters in turn."""

    examples: Examples
    output_layer: OutputLayer
    choices: Sequence[Hyperparameters]
    sizes: Sizes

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
        (network,) = train_networks(
            self.examples,
            settings,
            [Member(seed, selection, f"member {index}")],
            progress,
            seconds=seconds,
            must_converge=False,
        )
        if features is not None:  # so that all the members take the same rows
            network = network.widened(features, self.examples.inputs.n_columns)
        parameters = mlp_parameters(
            settings, self.problem.loss_name, self.problem.loss_parameter, seed
        )
        training = network.training
        return Trained(
            NetworkMember(network, parameters),
            training.best_epoch or training.n_epochs,
            training.stop_reason,
        )

    def ensemble(self, members: list[NetworkMember]) -> NetworkEnsemble:
        return NetworkEnsemble(self.family, members)


def network_candidate(
    family: str,
    problem: Problem,
    choices: Sequence[Hyperparameters],
    sizes: Sizes,
    n_members: int = 1,
    min_members: int = 0,
) -> NetworkCandidate:
    """Plan networks on a problem."""
    if problem.data.n_classes:
        examples = class_examples(problem.data)
        output_layer = class_outputs(problem.data)
    else:
        examples = number_examples(problem.data, problem.loss)
        output_layer = number_outputs(examples, problem.loss)
    return NetworkCandidate(
        family=family,
        problem=problem,
        n_members=n_members,
        min_members=min_members,
        length=sizes.n_epochs,
        examples=examples,
        output_layer=output_layer,
        choices=choices,
        sizes=sizes,
    )


def candidates(problem: Problem, overrides: Overrides) -> list[Candidate]:
    """Plan the usual networks and, unless the user has sized them, other kinds."""
    choices = (
        CLASS_HYPERPARAMETERS if problem.data.n_classes else NUMBER_HYPERPARAMETERS
    )
    sizes = choose_sizes(problem.n_rows, problem.data.n_classes, overrides)
    n_members = choose_members(len(problem.data), overrides)
    usual = network_candidate(
        "networks",
        problem,
        choices,
        sizes,
        n_members,
        min_members=overrides.n_networks or 1,
    )
    if overrides.n_networks or overrides.hidden_layer_sizes is not None:
        return [usual]
    return [usual, *(_other(usual, k) for k in EFFORTS[overrides.effort].other_kinds)]


def _other(usual: NetworkCandidate, kind: str) -> NetworkCandidate:
    chosen, multiples = OTHER_KINDS[kind]
    width = usual.sizes.hidden_layer_sizes[0]
    sizes = replace(usual.sizes, hidden_layer_sizes=tuple(width * m for m in multiples))
    n_members = min(N_REFITS, len(usual.problem.folds))
    return replace(
        usual, n_members=n_members, min_members=0, choices=[chosen], sizes=sizes
    )


def unsupported_reason(problem: Problem) -> str | None:
    """Say why networks cannot learn a problem."""
    return "cannot keep monotonic_cst" if problem.signs.any() else None
