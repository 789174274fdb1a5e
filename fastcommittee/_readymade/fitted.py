"""What the two ready-made committees share once they are fitted."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.checks.memory import check_memory
from .._base.checks.validation import row_blocks
from .._base.data.compact_rows import CompactRows
from .._base.estimator import Estimator
from .._base.explanation import Explanation, explanation_of
from .._base.models.attributions import Attributions
from .._base.models.model import Explaining
from .._base.parallel.tasks import count_workers
from .._base.stored import expect
from .._base.types import (
    TableLike,
)
from .._tables.encoder import TableEncoder, describe_columns, encoding_of
from .._tables.sources.records import as_records
from .._tables.sources.table import Table
from .._tables.targets import check_table_target
from .blend import Blend
from .diagnostics import warn_of_new_dates
from .families.base import Curve
from .importances import Overview, learn_overview
from .model import CommitteeModel
from .problem import Problem
from .summary import FitReport, Summary, summarise


class FittedCommittee(Estimator):
    """An encoder, and a blend of the members that read its outputs."""

    encoder_: TableEncoder
    n_iter_: int
    stop_reason_: str
    oof_prediction_: np.ndarray
    oof_score_: float
    _model_: CommitteeModel
    _date_ranges_: dict[int, tuple[float, float]]
    _report_: FitReport | None
    _overview_: Overview | None

    @property
    @abstractmethod
    def _n_scores(self) -> int:
        """The number of raw scores of a row."""

    @abstractmethod
    def _in_user_units(self, answers: np.ndarray) -> np.ndarray:
        """Turn the members' answers (... x outputs) into what the user is given."""

    @abstractmethod
    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        """Turn raw scores into the user's numbers, or into calibrated probabilities."""

    @abstractmethod
    def _shares_of_predictions(self, scores: Attributions) -> Attributions:
        """Take the shares of raw scores the way that `_predictions` takes the scores."""

    @abstractmethod
    def _disagreement(self, answers: np.ndarray) -> np.ndarray:
        """Measure, for each row, how much the members' answers differ."""

    @property
    def families_(self) -> dict[str, list[object]]:
        """The fitted members of each family."""
        check_is_fitted(self)
        families = self._blend_.public_families
        return {name: list(members) for name, members in families.items()}

    @property
    def family_weights_(self) -> dict[str, float]:
        """Each family's share of the prediction."""
        check_is_fitted(self)
        return self._blend_.family_weights

    @property
    def estimators_(self) -> list[object]:
        """The networks."""
        return self.families_.get("networks", [])

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the mean absolute contribution to the training rows."""
        check_is_fitted(self)
        if self._overview_ is None:
            raise AttributeError(
                "This model was fitted by a release without feature_importances_, which "
                "are measured on the training rows. Fit it again, or take the mean "
                "absolute values of explain(X)."
            )
        return self._overview_.importances.copy()

    @property
    def _blend_(self) -> Blend:
        return self._model_.blend

    @property
    def _prepared(self) -> CommitteeModel:
        if not self.__sklearn_is_fitted__():  # which is far quicker than the check
            check_is_fitted(self)
        return self._model_

    def _learn_overview(self, problem: Problem, seconds: float) -> None:
        fitted = self._blend_, self._model_.encoding
        self._overview_ = learn_overview(*fitted, problem.data, self._n_scores, seconds)

    def _check_X(self, X: TableLike, *, reset: bool) -> Table:
        return Table(X)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_table_target(self, y, name)

    def _blocks(self, X: TableLike) -> Iterator[CompactRows]:
        """Read a table, and yield it encoded, in blocks of rows."""
        ready = self._prepared
        encoding = ready.encoding
        compactor = encoding.compactor
        columns = encoding.schema.read(Table(X), type(self).__name__)
        warn_of_new_dates(columns, self._date_ranges_)
        n_values = len(compactor.layout.value_outputs)
        row_size = max(ready.n_members * self._n_scores, n_values)
        for _, block in columns.blocks(row_size):
            yield compactor.rows(block)

    def _predict(self, X: TableLike) -> np.ndarray:
        """Return the numbers or the probabilities of a table's rows, as float64."""
        ready = self._prepared
        blocks = [
            self._predictions(ready.scores(rows, self.n_jobs))
            for rows in self._blocks(X)
        ]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _answers(self, X: TableLike, family: str) -> Iterator[np.ndarray]:
        """Yield a family's members x rows x outputs, in blocks of rows."""
        check_is_fitted(self)
        if not isinstance(family, str) or family not in self._blend_.families:
            raise ValueError(
                f"This committee has no members of the family {family!r}. Its families "
                f"are {list(self._blend_.families)}."
            )
        for rows in self._blocks(X):
            yield self._prepared.answers(family, rows, self.n_jobs)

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
        answers = list(map(self._in_user_units, self._answers(X, family)))
        return self._as_output(np.concatenate(answers, axis=1), X)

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
        check_is_fitted(self)
        answers = self._answers(X, self._blend_.first_family)
        return self._as_output(
            np.concatenate(list(map(self._disagreement, answers))), X
        )

    def explain(self, X: TableLike) -> Explanation:
        """Share each row's prediction out among the columns.

        Trees give exact Shapley values, and networks their integrated gradients from the
        mean row. Those are rescaled through the links and the calibration, so that with
        the base values they add up to `predict`, or for classes to `predict_proba`.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        Explanation
            With several targets or more than two classes, its values have a last axis
            for those. For two classes they are the second's.
        """
        parts = list(self._explained_blocks(X))
        values = np.concatenate([part.values for part in parts])
        cells, places = as_records(X) or X, None
        schema, table = self._prepared.encoding.schema, Table(cells)
        if schema.names is not None and table.names is not None:
            places = schema.find_columns(table, type(self).__name__)
        return explanation_of(self, cells, values, parts[0].base, places)

    def _explained_blocks(self, X: TableLike) -> Iterator[Attributions]:
        encoding, overview = self._prepared.encoding, self._overview_
        # Without the mean row, numbers start from their medians.
        baseline = np.zeros(encoding.width) if overview is None else overview.baseline
        n_columns, n_threads = encoding.n_columns, count_workers(self.n_jobs)
        how = Explaining(encoding.sources, n_columns, baseline, n_threads)
        blocks, row_size = list(self._blocks(X)), n_columns * self._n_scores
        n_rows = sum(map(len, blocks))
        what = f"Explaining {n_rows:,} rows of {row_size:,} values"
        check_memory(16 * n_rows * row_size, what, "Explain fewer rows at a time.")
        for block in blocks:
            for rows in row_blocks(len(block), max(row_size, encoding.width // 4)):
                yield self._shares_of_predictions(self._blend_.shares(block[rows], how))

    def _weighted_members(self, X: TableLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the answers of the members that count, and their weights, for plots."""
        answers, weights = [], []
        for family in dict.fromkeys(one.family for _, one in self._blend_.counting):
            answers.append(self.predict_members(X, family))
            for weight, one in zip(
                self._blend_.weights, self._blend_.ensembles, strict=True
            ):
                if one.family == family:
                    weights += [weight / len(one.members)] * len(one.members)
        return np.concatenate(answers), np.array(weights)

    def _curves(self) -> dict[str, list[Curve]]:
        """Return the learning curves of each family, for plots."""
        curves: dict[str, list[Curve]] = {}
        for ensemble in self._blend_.ensembles:
            curves.setdefault(ensemble.family, []).extend(ensemble.curves())
        return curves

    def summary(self) -> Summary:
        """Give an account of the fit.

        Returns
        -------
        summary : object
            It prints, and shows in a notebook: how each column was read or why it was
            left out, the rows that were copies or were left out, and each family's
            out-of-fold score, share and time. These are also its attributes ``columns``,
            ``n_copies`` and ``families``.
        """
        check_is_fitted(self)
        return summarise(self, self._report_, describe_columns(self.encoder_))

    def _check_stored(self) -> None:
        super()._check_stored()
        encoding, shown = self._model_.encoding, encoding_of(self.encoder_)
        encoding.check_stored()
        is_own = encoding.n_columns == shown.n_columns == self.n_features_in_
        expect(is_own and encoding.width == shown.width, "its encoder is another's")
        is_known = self._date_ranges_.keys() <= set(range(len(encoding.fields)))
        expect(is_known, "a column of dates is out of range")
        if self._overview_ is not None:
            self._overview_.check_stored(encoding)
        self._blend_.check_stored(self, encoding.compactor.empty(0), self._n_scores)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "oof_prediction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
