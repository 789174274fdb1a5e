"""AdaBoost's loop over rounds, and when it ends. It knows no estimator."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._base.models.model import Model
from ..._base.parallel.tasks import Progress
from ..._base.trainer import Trainer
from ..._base.warning import warn
from ..._core.stopping import StoppingRule
from .distribution import Distribution
from .rules import BoostingRules

MAX_DISCARDS = 10  # in a row, under on_failure="reset"
ROUNDING = 1e-12  # an error this close to chance is chance
MAX_STEP = math.log(sys.float_info.max)  # the largest whose exponential is a float


class AdaBoostSettings(NamedTuple):
    """The parameters of the loop, with every "auto" resolved."""

    n_members: int
    resamples: bool
    resets: bool
    patience: float
    verbose: int


class KeptMember(NamedTuple):
    """A model that has joined the committee."""

    model: Model
    seed: int
    error: float
    vote: float


@dataclass
class AdaBoostRun:
    """What the rounds have given so far.

    Attributes
    ----------
    shares : ndarray
        The distribution after the last member.
    members : list of KeptMember
    scores : list of float
        The validation score after each round, including those that were then dropped.
    """

    shares: np.ndarray
    members: list[KeptMember] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    n_resets: int = 0
    stop_reason: str = "n_estimators"


def adaboost(
    trainer: Trainer,
    rules: BoostingRules,
    settings: AdaBoostSettings,
    distribution: Distribution,
    random: np.random.RandomState,
    validation: TrainingData | None,
) -> AdaBoostRun:
    """Train members in turn, and cut them back to those that did best on validation rows."""
    run = AdaBoostRun(distribution.shares)
    stopping, n_best = StoppingRule(settings.patience - 1), 0
    if validation is not None:
        scores = _validation_scores(trainer, rules, run, validation)
    with Progress(settings.n_members, "round", settings.verbose) as progress:
        for member in _rounds(trainer, rules, settings, distribution, random, run):
            run.members.append(member)
            progress.advance(1)
            if validation is not None:
                run.scores.append(next(scores))
            if validation is None or stopping.update(-run.scores[-1]) or n_best == 0:
                n_best, run.shares = len(run.members), distribution.shares
            elif stopping.is_exhausted():
                run.stop_reason = "early_stopping"
                break
    del run.members[n_best:]
    _warn_of_collapse(run.members)
    return run


def _rounds(
    trainer: Trainer,
    rules: BoostingRules,
    settings: AdaBoostSettings,
    distribution: Distribution,
    random: np.random.RandomState,
    run: AdaBoostRun,
) -> Iterator[KeptMember]:
    """Yield each member that is to join the run, and note there why they ended."""
    n_discards = 0
    while len(run.members) < settings.n_members:
        member = rules.next_member(trainer, random, distribution, settings.resamples)
        member, seed = replace(member, name=f"member {len(run.members)}"), member.seed
        last = rules.train(trainer, member, distribution, settings.resamples)
        if last.error == 0:
            n_discards = 0
            to_outweigh = 0 if settings.resets else sum(one.vote for one in run.members)
            vote = rules.perfect_vote(distribution, to_outweigh)
            yield KeptMember(last.model, seed, 0.0, vote)
        elif last.error < rules.chance - ROUNDING:
            n_discards, vote = 0, rules.vote(last.error)
            distribution.update(vote, last.losses)
            yield KeptMember(last.model, seed, last.error, vote)
            continue
        else:
            n_discards += 1
        if not settings.resets or n_discards == MAX_DISCARDS or rules.is_trivial:
            run.stop_reason = "weak_member" if n_discards else "perfect_member"
            break
        if len(run.members) < settings.n_members:
            distribution.reset()
            run.n_resets += 1
    if not run.members:
        rules.check_only_member(type(trainer.estimator).__name__, last.error)
        yield KeptMember(last.model, seed, last.error, 1.0)


def _validation_scores(
    trainer: Trainer, rules: BoostingRules, run: AdaBoostRun, rows: TrainingData
) -> Iterator[float]:
    """Yield the committee's score. Each step reads the member that has just joined."""
    votes = (
        (trainer.ballot(member.model, rows.X, rules.transform), member.vote)
        for member in run.members
    )
    for predicted in rules.stages(votes):
        yield rules.score(rows.y, predicted, rows.weights)


def _warn_of_collapse(members: list[KeptMember]) -> None:
    """Say so if a round has multiplied weights by more than a float can hold."""
    for index, member in enumerate(members):
        if member.vote > MAX_STEP and member.error > 0:
            warn(
                f"The weights of the rows collapsed after member {index}, whose "
                "vote changes their ratios by more than a float can hold. The members "
                "after it learn only from the rows that were missed. Lower learning_rate."
            )
            return
