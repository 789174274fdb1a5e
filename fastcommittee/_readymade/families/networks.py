"""Networks as members of a ready-made committee."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._base.data.plan import Member, Selection
from ..._base.parallel.tasks import Progress
from ..._networks.estimators.mlp_classifier import MLPClassifier
from ..._networks.estimators.mlp_regressor import MLPRegressor
from ..._networks.members import NetworkTrainer, Variant
from ..problem import Problem
from ..settings import (
    CLASS_STYLES,
    EFFORTS,
    NUMBER_STYLES,
    OTHER_KINDS,
    Hyperparameters,
    Overrides,
    Sizes,
    choose_members,
    choose_sizes,
    member_parameters,
    refined,
)
from .base import N_REFITS, Candidate, Trained
from .network_ensemble import NetworkEnsemble


@dataclass(frozen=True)
class NetworkCandidate(Candidate):
    """Networks of one size, which take the styles in turn."""

    trainer: NetworkTrainer
    styles: Sequence[Hyperparameters]
    sizes: Sizes

    def train(
        self, index: int, seed: int, seconds: float, progress: Progress
    ) -> Trained:
        fold, held_out = self.fold(index), self.stopping_rows(index, seed)
        # Each round of the folds mixes the styles, and each fold meets them in turn.
        turn = sum(divmod(index, len(self.problem.folds)))
        style = self.styles[turn % len(self.styles)].for_rows(self.problem.n_rows)
        if not style.bin_scale and not fold.is_bin.all():
            fold = fold.reading(~fold.is_bin)
        reads_all = len(fold.features) == self.problem.data.X.shape[1]
        features = None if reads_all else fold.features
        selection = Selection(fold.rows, features, held_out, self.problem.recency)
        sizes = replace(self.sizes, n_epochs=self.length)
        variant = Variant(
            Member(seed, selection, f"member {index}"),
            member_parameters(style, sizes, stops=held_out is not None),
            partial(refined, style=style, is_bin=fold.is_bin),
        )
        (member,) = self.trainer.fit_variants([variant], progress, seconds)
        best = getattr(member, "best_iteration_", None) or member.n_iter_
        return Trained(member, best, member.stop_reason_)

    def ensemble(self, members: list[Any]) -> NetworkEnsemble:
        layers = [(list(one.coefs_), list(one.intercepts_)) for one in members]
        return NetworkEnsemble(self.family, members, layers)


def network_candidate(
    family: str,
    problem: Problem,
    styles: Sequence[Hyperparameters],
    sizes: Sizes,
    n_members: int = 1,
    min_members: int = 0,
) -> NetworkCandidate:
    """Plan networks on a problem."""
    template: Any = MLPClassifier()
    if not problem.data.n_classes:
        power = problem.loss_parameter if problem.loss_name == "tweedie" else 1.5
        template = MLPRegressor(problem.loss_name, power=power)
    trainer = NetworkTrainer(template, problem.data, n_jobs=1)
    planned = family, problem, n_members, min_members, sizes.n_epochs
    return NetworkCandidate(*planned, trainer, styles, sizes)


def candidates(problem: Problem, overrides: Overrides) -> list[Candidate]:
    """Plan the usual networks and, unless the user has sized them, other kinds."""
    styles = CLASS_STYLES if problem.data.n_classes else NUMBER_STYLES
    sizes = choose_sizes(problem.n_rows, problem.data.n_classes, overrides)
    n_members = choose_members(len(problem.data), overrides)
    usual = network_candidate(
        "networks",
        problem,
        styles,
        sizes,
        n_members,
        min_members=overrides.n_networks or 1,
    )
    if overrides.n_networks or overrides.hidden_layer_sizes is not None:
        return [usual]
    return [usual, *(_other(usual, k) for k in EFFORTS[overrides.effort].other_kinds)]


def _other(usual: NetworkCandidate, kind: str) -> NetworkCandidate:
    (style, multiples), width = OTHER_KINDS[kind], usual.sizes.hidden_layer_sizes[0]
    sizes = replace(usual.sizes, hidden_layer_sizes=tuple(width * m for m in multiples))
    n_members = min(N_REFITS, len(usual.problem.folds))
    return replace(
        usual, n_members=n_members, min_members=0, styles=[style], sizes=sizes
    )


def unsupported_reason(problem: Problem) -> str | None:
    """Say why networks cannot learn a problem."""
    return "cannot keep monotonic_cst" if problem.signs.any() else None
