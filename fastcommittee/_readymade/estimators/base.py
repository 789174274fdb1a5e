"""What the two ready-made committees share: the way from a raw table to a blend, and back."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.utils import Tags

from ..._base.answers import by_member, one_number, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.frames import in_memory, is_dask_frame
from ..._base.data.odd_rows import as_cells
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator, fitting, member_seeds
from ..._base.explanation import Explanation, explanation_of
from ..._base.parallel.tasks import Progress, count_workers
from ..._base.stored import expect
from ..._base.types import RowIndex, TableLike
from ..._base.warning import warn
from ..._tables.encoder import TableEncoder, encoding_of
from ..._tables.explaining import explained_cells, parsed_in_columns
from ..._tables.schema import Columns
from ..._tables.sources.table import Table
from ..._tables.targets import check_table_target
from ..derived.parents import table_of
from ..diagnostics import warn_unless_useful
from ..encoded import EncodedTable
from ..explaining.centring import Centring, learn_centring
from ..explaining.contributions import column_contributions
from ..explaining.scales import RawScale
from ..families.base import Curve
from ..model import CommitteeModel
from ..planning import CommitteeJob
from ..problem import Problem
from ..reports.drift import DriftReport, report_drift
from ..reports.reference import Reference
from ..reports.summary import FitReport, Summary, summarise
from ..scoring.metrics import (
    Answered,
    Metric,
)
from ..selection import splits
from ..selection.budget import Clock
from ..selection.out_of_fold import OutOfFold
from ..training import (
    FINISHING,
    WHOLE_FIT,
    FitArguments,
    TrainCommittee,
    TrainedCommittee,
    train_committee,
)
from ..uncertainty.entities import EntityKey
from .job import folds_of, state_job
from .judging import (
    answer_held_out,
    listed_predictions,
    metrics_of,
    report_fit,
    stop_reason,
)
from .parameters import CONSTRAINTS


class ReadyCommittee(Estimator):
    """Families of members on k folds of an encoded table, blended on the held-out rows."""

    _constraints: ClassVar = CONSTRAINTS
    # Without this an outer cross-validation would keep its groups from the inner folds.
    __metadata_request__fit: ClassVar = {"groups": True}
    _drops_absent_rows = True
    _lowers_heavy_weights = True
    _takes_shards = True
    _fit_only_functions = ("scoring",)

    encoder_: TableEncoder
    n_iter_: int
    stop_reason_: str
    oof_prediction_: np.ndarray
    oof_score_: float
    oof_scores_: dict[str, float]
    _model_: CommitteeModel
    _keys_: list[EntityKey]  # of each cohort but the first
    # Models from earlier releases lack some of these.
    _report_: FitReport | None
    _centring_: Centring | None
    _reference_: Reference | None
    _time_place_: int | None

    @property
    @abstractmethod
    def _n_scores(self) -> int:
        """The number of raw scores of a row."""

    @abstractmethod
    def _in_user_units(self, answers: np.ndarray, table: Columns) -> np.ndarray:
        """Turn the answers of members x rows x outputs into what the user is given."""

    @abstractmethod
    def _predictions(
        self, scores: np.ndarray, table: Columns, rows: RowIndex = slice(None)
    ) -> np.ndarray:
        """Turn some rows' scores into the user's numbers, or into calibrated probabilities."""

    @abstractmethod
    def _raw_scale(self) -> RawScale:
        """Return the way that `_predictions` takes the scores, for their attributions."""

    @abstractmethod
    def _disagreement(self, answers: np.ndarray, table: Columns) -> np.ndarray:
        """Measure, for each row, how much the members' answers differ."""

    @abstractmethod
    def _encoder_targets(
        self, data: TrainingData, like: TrainingData | None = None
    ) -> np.ndarray:
        """Return what the encoder learns from, as `TargetsOf` says."""

    @abstractmethod
    def _problem(self, encoded: EncodedTable) -> Problem:
        """Give the encoded rows the targets, the weights and the loss of the members."""

    @abstractmethod
    def _learn_uncertainty(
        self, trained: TrainedCommittee, seed: int, seconds: float
    ) -> None:
        """Learn from the held-out rows how far to trust the blend."""

    def _learn_decisions(self, metric: Metric, held: Answered) -> Answered:
        """Tune any rule of `predict`, and return the rows as it answers them."""
        return held

    def _decided(self, answered: Answered) -> Answered:
        """Apply any rule of `predict` to rows that have the `_predictions`."""
        return answered

    def _loss_weights(self, data: TrainingData) -> np.ndarray | None:
        """Return how much each row counts in the loss."""
        return data.weights

    @fitting
    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: TableLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Encode the table, train and blend the families, and learn how far to trust them.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The table as it is: text, dates, missing values and any scales are fine. A Dask
            frame may be larger than memory, and the other arguments may be Dask's too.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            The targets, of which none may be missing.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 is an absent row.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows on which every member stops, in place of its own fold. The folds still
            give the out-of-fold figures.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay on one side of every internal split.

        Returns
        -------
        self : object
            The fitted committee.
        """
        self._forget()
        clock = Clock(self.max_time)
        groups = as_cells(groups) if isinstance(groups, list | tuple) else groups
        seeds = member_seeds(self.random_state, 3)
        given = FitArguments(X, y, sample_weight, groups)
        train: TrainCommittee = train_committee
        with Progress.labelled(
            type(self).__name__, WHOLE_FIT, self.verbose
        ) as progress:
            if is_dask_frame(X):
                from ..shards.training import open_table

                given, train = open_table(self, given, seeds[0], progress)
            X, y, sample_weight, groups = given
            whole = self._training_data(
                X, y, sample_weight, X_val, y_val, sample_weight_val, groups
            )
            whole, codes = splits.with_group_codes(whole)
            job = state_job(
                self,
                folds_of(self, X, y, codes),
                targets_of=self._encoder_targets,
                weights_of=self._loss_weights,
                problem_of=self._problem,
            )
            metrics = metrics_of(self.scoring, job, whole, X)
            trained = train(whole, job, seeds, clock, progress)
            self._keep_model(trained)
            self._learn_uncertainty(trained, seeds[1], clock.left())
            self._learn_centring(trained, is_hurried=clock.left() < 0)
            self._judge(whole, X, job, trained, metrics, clock)
            progress.advance(FINISHING)
        if math.isnan(self.oof_score_) and self.scoring is not None:
            warn(f"scoring={self.scoring!r} is not defined on the held-out rows.")
        if trained.model.trend is None:  # which has itself beaten a constant
            was_cut = self.stop_reason_ == "max_time"
            warn_unless_useful(trained.problem, trained.outcome.held, was_cut)
        clock.warn_if_late()
        return self

    def _check_X(self, X: TableLike, *, reset: bool) -> Table:
        return Table(X).for_training() if reset else Table(X)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_table_target(self, y, name)

    def _keep_model(self, trained: TrainedCommittee) -> None:
        self.encoder_, self._model_ = trained.encoder, trained.model
        self._keys_ = [one.entities.key for one in trained.cohorts if one.entities]
        self._reference_ = trained.reference
        self._time_place_ = trained.time_place
        schema = trained.model.encoding.schema
        self.n_features_in_ = schema.n_columns
        if schema.has_text_names:
            self.feature_names_in_ = self.encoder_.feature_names_in_

    def _learn_centring(self, trained: TrainedCommittee, is_hurried: bool) -> None:
        self._centring_ = learn_centring(
            trained.model,
            self._raw_scale(),
            self._predictions,
            replace(trained.data, validation=None).with_X(lambda _: trained.table),
            trained.moments,
            is_hurried,
            self.n_jobs,
        )

    def _judge(
        self,
        whole: TrainingData,
        X: TableLike,
        job: CommitteeJob,
        trained: TrainedCommittee,
        metrics: list[Metric],
        clock: Clock,
    ) -> None:
        """Score the held-out rows, by the first metric above all, and report on the fit."""
        metric = metrics[0]
        shown = X if metric.is_own else None
        answer = partial(answer_held_out, trained, self._predictions, shown)

        def score(held: OutOfFold) -> float:
            return metric.score(self._decided(answer(held)))

        answered = answer(trained.outcome.held)
        self.oof_prediction_ = listed_predictions(trained, answered)
        answered = self._learn_decisions(metric, answered)
        self.oof_scores_ = {one.name: one.score(answered) for one in metrics}
        self.oof_score_ = self.oof_scores_[metric.name]
        self.n_iter_ = trained.outcome.length()
        self.stop_reason_ = stop_reason(whole, trained)
        self._report_ = report_fit(whole, job, trained, metrics, answered, score, clock)

    @property
    def families_(self) -> dict[str, list[object]]:
        """The fitted members of each family."""
        families = self._fitted_model().blend.public_families
        return {name: list(members) for name, members in families.items()}

    @property
    def family_weights_(self) -> dict[str, float]:
        """Each family's share of the prediction."""
        return self._fitted_model().blend.family_weights

    @property
    def estimators_(self) -> list[object]:
        """The networks."""
        return self.families_.get("networks", [])

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the mean absolute contribution to the training rows."""
        if (overview := self._fitted_model().overview) is None:
            raise AttributeError(
                "This model was fitted by a release without feature_importances_, which "
                "are measured on the training rows. Fit it again, or take the mean "
                "absolute values of explain(X)."
            )
        return overview.importances.copy()

    def _fitted_model(self) -> CommitteeModel:
        self._check_fitted()
        return self._model_

    def _read(self, X: TableLike) -> Columns:
        return self._fitted_model().read(X, type(self).__name__)

    def _predict(self, columns: Columns) -> np.ndarray:
        """Return the numbers or the probabilities of a table's rows, as float64."""
        model = self._model_
        blocks = model.map_blocks(
            lambda rows: self._predictions(model.scores(rows), table_of(rows)),
            columns,
            self.n_jobs,
        )
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _count_members(self, family: str) -> int:
        families = self._fitted_model().blend.families
        if not isinstance(family, str) or family not in families:
            raise ValueError(
                f"This committee has no members of the family {family!r}. Its families "
                f"are {list(families)}."
            )
        return len(families[family])

    def _from_members(
        self,
        X: TableLike,
        family: str,
        answer: Callable[[np.ndarray, Columns], np.ndarray],
    ) -> list[np.ndarray]:
        """Apply a function to a family's members x rows x outputs, in blocks of rows."""
        self._count_members(family)
        model = self._model_
        return model.map_blocks(
            lambda rows: answer(model.answers(family, rows), table_of(rows)),
            self._read(X),
            self.n_jobs,
        )

    def _no_answers(self, family: str = "networks") -> np.ndarray:
        return by_member(self, self._count_members(family))

    @row_by_row(_no_answers, axis=1)
    def predict_members(self, X: TableLike, family: str = "networks") -> np.ndarray:
        """Return each member's own answer.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        family : str, default="networks"
            Whose members to ask: a key of ``families_``.

        Returns
        -------
        answers : ndarray of shape (n_members, n_samples[, n_classes or n_outputs])
            Numbers, or probabilities as they are before calibration.
        """
        answers = self._from_members(X, family, self._in_user_units)
        return self._as_output(np.concatenate(answers, axis=1), X)

    @row_by_row(one_number)
    def disagreement(self, X: TableLike) -> np.ndarray:
        """Measure how much the networks, or without any the trees, differ on each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        disagreement : ndarray of shape (n_samples,)
            For classes, the mutual information of class and member, in nats. For numbers,
            the standard deviation of the members' predictions; with several outputs,
            the root of the mean of their variances.
        """
        family = self._fitted_model().blend.first_family
        blocks = self._from_members(X, family, self._disagreement)
        return self._as_output(np.concatenate(blocks), X)

    def explain(self, X: TableLike, scale: str = "prediction") -> Explanation:
        """Share each row's prediction out among the columns.

        Trees give exact Shapley values, and networks their integrated gradients from the
        mean row. Those are rescaled through the links and the calibration, so that with
        the base values they add up to `predict`, or for classes to `predict_proba`. The
        base value is the mean over the training rows.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.
        scale : {"prediction", "raw"}, default="prediction"
            With "raw" they add up to the log-odds of the second class, to logits of more
            classes, or to the number on the scale of the loss's link.

        Returns
        -------
        Explanation
            With several targets or more than two classes, its values have a last axis
            for those. For two classes they are the second's.
        """
        allow.one_of("prediction", "raw").check(scale, "scale")
        X = in_memory(X)
        columns = self._read(X)
        values, base = column_contributions(
            self._model_,
            columns,
            self._raw_scale(),
            self._centring_,
            is_raw=scale == "raw",
            n_threads=count_workers(self.n_jobs),
        )
        schema = self._model_.encoding.schema
        find = partial(schema.find_columns, owner=type(self).__name__)
        cells, places = explained_cells(X, find, schema.names is not None)
        parse = partial(parsed_in_columns, columns)
        return explanation_of(self, cells, values, base, places, parse)

    def drift(self, X: TableLike) -> DriftReport:
        """Compare new rows with those of training, column by column. It needs no target.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            A batch of later rows. A few hundred show only large changes.

        Returns
        -------
        report : object
            It prints, and shows in a notebook. Its ``to_frame()`` has each ``column``'s
            shares of ``missing``, ``unseen`` and ``outside`` values, its ``shift``, its
            ``importance``, and whether it has ``drifted`` by more than chance.
        """
        schema, owner = self._fitted_model().encoding.schema, type(self).__name__
        if self._reference_ is None:
            raise ValueError(
                "This model was fitted by a release without drift, and did not keep the "
                "summaries of the training rows that it needs. Fit it again."
            )
        importances = self.feature_importances_
        return report_drift(
            self._reference_, schema, Table(X), importances, self._time_place_, owner
        )

    def _weighted_members(self, X: TableLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the answers of the members that count, and their weights, for plots."""
        blend, answers, weights = self._fitted_model().blend, [], []
        for family in dict.fromkeys(part.family for _, part in blend.counting):
            answers.append(self.predict_members(X, family))
            weights += blend.member_weights(family)
        return np.concatenate(answers), np.array(weights)

    def _curves(self) -> dict[str, list[Curve]]:
        """Return the learning curves of each family, for plots."""
        return self._fitted_model().blend.curves()

    def summary(self) -> Summary:
        """Give an account of the fit.

        Returns
        -------
        summary : object
            It prints, and shows in a notebook: the out-of-fold scores beside a constant's,
            the most important columns and how they were read, those that were left out
            and why, the copies among the rows, each family's score, share and time, and
            derived columns such as ``paid - due``. Its attributes ``scores``,
            ``columns``, ``n_copies``, ``families`` and ``derived`` have them in full.
        """
        return summarise(self, self._fitted_model(), self._report_)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """What a notebook shows: the summary, or before a fit scikit-learn's diagram."""
        diagram = super()._repr_html_  # which is missing if the user wants only text
        return self.summary()._repr_html_ if self.__sklearn_is_fitted__() else diagram

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if get_config()["display"] == "diagram":
            bundle["text/html"] = self._repr_html_()
        return bundle

    def _check_stored(self) -> None:
        super()._check_stored()
        encoding, shown = self._model_.encoding, encoding_of(self.encoder_)
        self._model_.check_stored(getattr(self, "classes_", None), self._n_scores)
        is_own = encoding.n_columns == shown.n_columns == self.n_features_in_
        expect(is_own and encoding.width == shown.width, "its encoder is another's")
        for key in self._keys_:
            key.check_stored(encoding.schema)
        expect(self.oof_scores_, "it has no scores")
        if self._centring_ is not None:
            self._centring_.check_stored(encoding.n_columns, self._n_scores)
        if self._reference_ is not None:
            expect(self._model_.overview is not None, "it has no importances")
            self._reference_.check_stored(encoding.schema)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_report_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
