"""One network on its way from starting weights to a result."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._base.checks.validation import present_rows
from ..._base.data.folds import hold_out
from ..._base.data.plan import Member, Selection
from ..._core.networks.learner import Learner, Rule
from ..._core.networks.network import Network
from ..model import NetworkModel
from ..record import Checkpoint, TrainingRecord, checksum
from .early_stopping import EarlyStopping, Evaluation
from .examples import Examples, weighted
from .settings import NetworkSettings

Rules = dict[tuple[int, float], Rule]  # by the number of features and the mean weight

REMEDY = (
    "Standardise X (and a numeric y), or lower learning_rate_init or the penalties."
)
# A loss has exploded if it ends this many times above its start, and above this.
EXPLOSION = 100.0


def training_rows(examples: Examples, selection: Selection) -> np.ndarray:
    """Return a new array of the member's rows, less those of weight 0."""
    weights = selection.row_weights(examples.weights)
    if selection.rows is None:
        rows = present_rows(weights, examples.inputs.n_rows)
    else:
        rows = _weighing_something(selection.rows, weights)
    if len(rows) == 0:
        raise ValueError("Every row that a member was to train on has zero weight.")
    return rows


def _weighing_something(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return rows.copy() if weights is None else rows[weights[rows] > 0]


def _as_model(
    settings: NetworkSettings,
    network: Network,
    flat: np.ndarray,
    may_keep: bool = False,
) -> NetworkModel:
    """Turn flat parameters into a network with a blank record.

    If it ``may_keep`` them, a first layer that is nearly all of them is not copied.
    """
    first, *rest = network.views(flat)
    keeps = may_keep and first.flags.c_contiguous and first.size > 0.99 * flat.size
    arrays = [first if keeps else first.copy(), *(view.copy() for view in rest)]
    if network.scales_inputs:
        scales = arrays.pop()
        arrays[0] *= scales[:, np.newaxis]
    n_layers = len(arrays) // 2
    layers = arrays[:n_layers], arrays[n_layers:]
    return NetworkModel.of(layers, settings.architecture, settings.readout)


class Run:
    """A member's compiled learner, with the policy around it.

    Runs that share the dict ``rules`` share their compiled rule, and so can train side
    by side. Those shuffle their own rows in place, or a task would hold twice as many.
    A run that ``shares_cores`` scores its rows on as many threads as BLAS may use.
    """

    def __init__(
        self,
        settings: NetworkSettings,
        examples: Examples,
        member: Member,
        max_epochs: int,
        rules: Rules | None = None,
        earlier: NetworkModel | None = None,
        shares_cores: bool = False,
    ) -> None:
        self.settings, self.member, self.shares_cores = settings, member, shares_cores
        selection = member.select()
        if selection.features is not None and settings.optimiser.masks is not None:
            raise ValueError(
                "connection_masks name the columns of X, so members cannot draw their own. "
                "Leave max_features and bootstrap_features at their defaults."
            )
        self.examples, self.features = examples.with_features(selection.features)
        weights = selection.row_weights(examples.weights)
        rows, validation = self._set_aside(examples, selection, weights)
        self.learner = self._make_learner(
            rows,
            weights,
            selection,
            max_epochs,
            validation is not None,
            rules,
        )
        self._set_start(earlier, validates=validation is not None)
        self.own_rows = Evaluation(self.examples, rows, None, shares_cores)
        few = rows[:: len(rows) // 32 + 1].copy()
        self.few_rows = Evaluation(self.examples, few, None)
        self.start_loss = self.few_rows.loss(self.learner)
        self.early_stopping = None
        if validation is not None:
            # A bound method would be a cycle, and keep a finished run in memory.
            as_model = partial(_as_model, settings, self.learner.network)
            self.early_stopping = EarlyStopping(
                self.learner, validation, settings, as_model
            )
            if earlier is not None:
                self.early_stopping.start_from_present()
        self.stop_reason: str | None = None

    def _set_aside(
        self, examples: Examples, selection: Selection, weights: np.ndarray | None
    ) -> tuple[np.ndarray, Evaluation | None]:
        """Return the rows to train on, and the rows to stop on if there are any."""
        rows, stopping = training_rows(examples, selection), self.settings.stopping
        if self.settings.is_lbfgs:
            return rows, None
        if examples.validation is not None:
            given, _ = examples.validation.with_features(selection.features)
            present = present_rows(given.weights, given.inputs.n_rows)
            return rows, Evaluation(given, present, given.weights, self.shares_cores)
        if selection.held_out is not None:
            held_out = _weighing_something(selection.held_out, weights)
        elif stopping.method == "split":
            seed = self.member.seed
            rows, held_out = hold_out(examples.data, rows, stopping.fraction, seed)
        elif stopping.method == "pocket":
            held_out = rows.copy()
        else:
            return rows, None
        if len(held_out) == 0:
            raise ValueError("Every row that a member was to stop on has zero weight.")
        return rows, Evaluation(self.examples, held_out, weights, self.shares_cores)

    def _make_learner(
        self,
        rows: np.ndarray,
        weights: np.ndarray | None,
        selection: Selection,
        max_epochs: int,
        validates: bool,
        rules: Rules | None,
    ) -> Learner:
        settings, inputs = self.settings, self.examples.inputs
        targets, chances, mean_weight = self.examples.targets, None, 1.0
        if selection.output_weights is not None:
            targets = targets.with_output_weights(selection.output_weights)
        # L-BFGS has no epochs to draw rows for.
        resamples = selection.resamples and not settings.is_lbfgs
        # A heavy weight as the size of a one-row step would diverge.
        if resamples or settings.optimiser.batch_size == 1:
            if weights is not None and (resamples or np.ptp(weights[rows]) > 0):
                chances = weights[rows]
            mean_weight = self.examples.mean_weight
        elif weights is not None:
            targets, mean_weight = weighted(targets, weights, rows)
        n_features = inputs.n_columns if self.features is None else len(self.features)
        rate = settings.optimiser.rate
        return Learner(
            self._rule(n_features, mean_weight, rules),
            inputs,
            targets,
            rows,
            rate=rate(inputs.matrix, rows, weights) if callable(rate) else rate,
            max_epochs=max_epochs,
            features=self.features,
            chances=chances,
            keeps_rows=rules is None,
            validation_interval=settings.stopping.interval if validates else 0,
            stopping=settings.stopping.rule(),
        )

    def _rule(self, n_features: int, mean_weight: float, rules: Rules | None) -> Rule:
        inputs, is_alone = self.examples.inputs, rules is None
        reads_sparse = is_alone and self.settings.reads_sparse(inputs, n_features)
        rules = {} if rules is None else rules
        if (n_features, mean_weight) not in rules:
            # alpha stands against the user's weights, not the scaled ones.
            optimiser = self.settings.optimiser
            optimiser = replace(optimiser, alpha=optimiser.alpha / mean_weight)
            network = self.settings.network(
                n_features, inputs.is_compact, reads_sparse, is_alone
            )
            rules[n_features, mean_weight] = optimiser.compile(network)
        return rules[n_features, mean_weight]

    def _set_start(self, earlier: NetworkModel | None, validates: bool) -> None:
        learner, settings, start = self.learner, self.settings, self.settings.start
        saved = None if earlier is None else earlier.training.checkpoint
        if saved is not None:
            self._restore(saved, validates)
        else:
            hidden = settings.architecture.hidden
            layers, seed = start.draw(learner.network, hidden, self.member.seed)
            learner.counters = seed, 0.0, 0.0
        coefs, intercepts = layers if earlier is None else earlier.layers
        scales = [] if start.input_scales is None else [start.input_scales]
        learner.network.pack([*coefs, *intercepts, *scales], learner.arrays[0])
        if (masks := settings.optimiser.masks) is not None:  # from the moments too
            end = learner.network.n_weights
            learner.arrays[:, :end] *= learner.network.pack(masks)[:end]

    def _restore(self, saved: Checkpoint, validates: bool) -> None:
        learner = self.learner
        learner.epochs_before, learner.rows_seen = saved.epochs, saved.rows_seen
        if validates == np.isinf(saved.best_loss):  # the same thing is being judged
            learner.stopping.best_loss = saved.best_loss
            learner.stopping.n_stalled = saved.stalled_epochs
        learner.rate_factor = saved.rate_factor
        learner.counters = saved.counters[0], 0.0, 0.0
        if len(saved.moments) == learner.rule.n_moments:  # else the solver has changed
            learner.counters = saved.counters
            for moment, flat in zip(saved.moments, learner.arrays[1:], strict=False):
                learner.network.pack(moment, flat)

    @property
    def is_running(self) -> bool:
        """Whether the learner has more to do."""
        return self.learner.state == "running"

    def settle(self) -> None:
        """Do what falls to Python after a kernel call."""
        learner = self.learner
        if learner.state == "diverged":
            self._fall_back()
        if learner.state == "awaits_validation" and self.early_stopping is not None:
            self.early_stopping.judge()
            if self._separates():
                self.stop("converged")

    def _fall_back(self) -> None:
        """End a diverged run at its best weights, if it was asked to stop early."""
        judge = self.early_stopping
        if self.settings.stopping.method != "split" or not judge or judge.best is None:
            raise self.divergence(self.learner.epoch)
        judge.losses.append(np.nan)
        judge.scores.append(np.nan)
        self.stop("diverged")

    def _separates(self) -> bool:
        # An epoch of resampled rows may have missed the ones that are still wrong.
        return (
            self.settings.stopping.method == "pocket"
            and self.learner.loss_curve[-1] == 0
            and self.own_rows.loss(self.learner) == 0
        )

    def stop(self, reason: str) -> None:
        """End the training here."""
        self.learner.stop()
        self.stop_reason = reason

    def wind_down(self, share: float) -> None:
        """Go on at this share of the rate. At 0 or less, end in whatever part of an epoch."""
        if not self.is_running:
            return
        self.learner.rate_factor = max(share, 0)
        if share <= 0:
            if self.early_stopping is not None:
                self.early_stopping.judge_last()
            self.stop("max_time")

    def divergence(self, epoch: int) -> ValueError:
        """Make the error for a loss or weights that are no longer numbers."""
        return ValueError(
            f"Training diverged: {self.member.name} reached a non-finite loss or "
            f"non-finite parameter weights in epoch {epoch}. {REMEDY}"
        )

    def result(self) -> NetworkModel:
        """Collect the weights to keep, and the record of this call."""
        learner, best = self.learner, self._best()
        flat = learner.arrays[0] if best is None else best
        if not np.isfinite(flat).all():
            raise self.divergence(learner.epoch)
        may_keep = best is not None
        model = _as_model(self.settings, learner.network, flat, may_keep)
        # Moments belong to the last weights, and not to those with input scales folded in.
        has_moments = best is None and not learner.network.scales_inputs
        checkpoint = self._checkpoint(model, has_moments)
        return replace(model, training=self._record(checkpoint))

    def _record(self, checkpoint: Checkpoint) -> TrainingRecord:
        learner, judge = self.learner, self.early_stopping
        curve = learner.loss_curve
        n_mistakes = 0
        if self.settings.architecture.loss == "perceptron":
            n_mistakes = round(sum(curve) * learner.n_rows)
        return TrainingRecord(
            stop_reason=self.stop_reason or self._own_reason(),
            n_epochs=learner.epoch,
            loss=curve[-1] if curve else np.nan,
            rate=learner.rate,
            mean_weight=self.examples.mean_weight,
            warning=self._explosion(),
            loss_curve=curve,
            rows_seen=learner.rows_seen,
            n_mistakes=n_mistakes,
            best_loss=checkpoint.best_loss if judge is None else None,
            validation_losses=None if judge is None else judge.losses,
            validation_scores=None if judge is None else judge.scores,
            validation_interval=self.settings.stopping.interval,
            best_epoch=None if judge is None else judge.best_epoch,
            best_score=None if judge is None else judge.best_score,
            checkpoint=checkpoint,
        )

    def _best(self) -> np.ndarray | None:
        """Return the parameters to go back to, or None to keep the last."""
        if self.early_stopping is None or not self.settings.stopping.restores_best:
            return None
        judge = self.early_stopping
        is_own = judge.validation.examples is self.examples
        if self.stop_reason == "converged" and (
            is_own or judge.scores[-1] >= judge.best_score
        ):
            return None
        if judge.best is None and self.stop_reason is None:
            raise ValueError(
                f"The validation loss or score of {self.member.name} was never finite. "
                "Check the scale of the validation rows, and any scorer."
            )
        return judge.best

    def _own_reason(self) -> str:
        if self.learner.state == "no_improvement":
            return "converged" if self.early_stopping is None else "early_stopping"
        return self.learner.state

    def _explosion(self) -> str | None:
        if self.stop_reason == "diverged":
            return f"{self.divergence(self.learner.epoch)} Its best weights are kept."
        if np.isinf(self.learner.arrays[1 : 1 + self.learner.rule.n_moments]).any():
            return (
                f"The squared gradients of {self.member.name} overflowed float32, so some "
                "weights no longer learn. Standardise X (and a numeric y)."
            )
        curve, limit = self.learner.loss_curve, EXPLOSION * max(self.start_loss, 1)
        if not curve or curve[-1] <= limit:
            return None
        # The curve may be high for its penalty, or for rare rows that the start missed.
        if self.few_rows.loss(self.learner) <= limit:
            return None
        epoch = 1 + int(np.argmax(np.array(curve) > limit))
        return (
            f"The loss of {self.member.name} exploded in epoch {epoch}, from "
            f"{self.start_loss:.3g} to {curve[epoch - 1]:.3g}. {REMEDY}"
        )

    def _checkpoint(self, model: NetworkModel, has_moments: bool) -> Checkpoint:
        learner = self.learner
        n_moments = learner.rule.n_moments if has_moments else 0
        moments = learner.arrays[1 : 1 + n_moments]
        validates = self.early_stopping is not None
        return Checkpoint(
            seed=self.member.seed,
            moments=[learner.network.unpack(flat) for flat in moments],
            counters=learner.counters,
            checksum=checksum(model.layers),
            epochs=learner.epochs_before + learner.epoch,
            rows_seen=learner.rows_seen,
            best_loss=np.inf if validates else learner.stopping.best_loss,
            stalled_epochs=learner.stopping.n_stalled,
            rate_factor=learner.rate_factor,
        )
