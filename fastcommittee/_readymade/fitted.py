"""What the two ready-made committees share once they are fitted."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.arguments import refuse_masked
from .._base.compact_rows import CompactRows
from .._base.data import Supervised
from .._base.stored import expect
from .._base.validation import row_blocks
from .._tables.compact import Compactor
from .._tables.encoder import TableEncoder, describe_columns, encoding_of
from .._tables.reading import Table, missing_among
from .blend import Blend
from .doubts import warn_of_new_dates
from .summary import FitReport, Summary, summarise


class FittedCommittee(Supervised):
    """An encoder, and a blend of the members that read its outputs."""

    encoder_: TableEncoder
    n_iter_: int
    stop_reason_: str
    oof_prediction_: np.ndarray
    oof_score_: float
    _blend_: Blend
    _date_ranges_: dict[int, tuple[float, float]]
    _report_: FitReport | None

    @property
    @abstractmethod
    def _n_scores(self) -> int:
        """The number of raw scores of a row."""

    @abstractmethod
    def _in_user_units(self, answers: np.ndarray) -> np.ndarray:
        """Turn the members' answers (... x outputs) into what the user is given."""

    @abstractmethod
    def _disagreement(self, answers: np.ndarray) -> np.ndarray:
        """Measure, for each row, how much the members' answers differ."""

    @property
    def families_(self) -> dict[str, list[Any]]:
        """The fitted members of each family."""
        check_is_fitted(self)
        return self._blend_.families

    @property
    def family_weights_(self) -> dict[str, float]:
        """Each family's share of the prediction."""
        check_is_fitted(self)
        return self._blend_.family_weights

    @property
    def estimators_(self) -> list[Any]:
        """The networks."""
        return self.families_.get("networks", [])

    def _check_X(self, X: Any, *, reset: bool) -> Table:
        return Table(X)

    def _check_y(self, y: Any, name: str) -> np.ndarray:
        refuse_masked(**{name: y})
        if y is not None and (missing := missing_among(y)).any():
            raise ValueError(
                f"Input {name} contains NaN or another missing value in {missing.sum()} of "
                f"its rows, first in row {missing.argmax()}. Drop the rows that have no target."
            )
        # A full nullable column has a plain type. scikit-learn would take float.
        y = super()._check_y(np.asarray(y) if hasattr(y, "to_numpy") else y, name)
        if y.dtype == object and not any(isinstance(one, str) for one in y.flat):
            y = np.array(y.tolist())
        return y

    def _blocks(self, X: Any) -> Iterator[CompactRows]:
        """Read a table, and yield it encoded, in blocks of rows."""
        check_is_fitted(self)
        encoding = encoding_of(self.encoder_)
        parsed = encoding.read(Table(X), type(self).__name__)
        warn_of_new_dates(encoding, parsed, self._date_ranges_)
        compactor = Compactor(encoding)
        n_members = max(map(len, self.families_.values()))
        row_size = max(n_members * self._n_scores, len(compactor.layout.value_outputs))
        for rows in row_blocks(parsed.n_rows, row_size):
            yield compactor.rows(parsed.take(np.arange(*rows.indices(parsed.n_rows))))

    def _answers(self, X: Any, family: str) -> Iterator[np.ndarray]:
        """Yield a family's members x rows x outputs, in blocks of rows."""
        if not isinstance(family, str) or family not in self.families_:
            raise ValueError(
                f"This committee has no members of the family {family!r}. Its families "
                f"are {list(self.families_)}."
            )
        for rows in self._blocks(X):
            yield self._blend_.answers(family, rows, self.n_jobs)

    def predict_members(self, X: Any, family: str = "networks") -> np.ndarray:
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

    def disagreement(self, X: Any) -> np.ndarray:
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
        answers = self._answers(X, next(iter(self.families_)))
        return self._as_output(
            np.concatenate(list(map(self._disagreement, answers))), X
        )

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
        encoding = encoding_of(self.encoder_)
        expect(encoding.n_columns == self.n_features_in_, "its encoder is another's")
        is_known = self._date_ranges_.keys() <= set(range(len(encoding.fields)))
        expect(is_known, "a column of dates is out of range")
        self._blend_.check_stored(self, Compactor(encoding).empty(0), self._n_scores)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "oof_prediction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
