"""Columns as the matrix that trees split: unscaled numbers, and a code for each level."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import joblib
import numpy as np

from ..._base.checks.validation import is_float_array
from ..._base.data.copies import columns_of
from ..._base.data.folds import bonds
from ..._base.data.training_data import TrainingData, take_rows
from ..._base.estimator import Estimator
from ..._base.frozen import Frozen
from ..._base.stored import expect, expect_array, record
from ..._base.types import Matrix, RowIndex, TableLike
from ..columns.field import Field, ReadOptions, suffix_of
from ..columns.words import Documents
from ..diagnostics.batches import LEAST_ROWS
from ..diagnostics.matrices import check_range, is_clean
from ..leaks import warn_of_leaks
from ..schema import Columns, Schema, stand_ins
from ..sources.column import Column
from ..sources.matching import match_table
from ..sources.table import Table
from .level_order import LevelOrder, order_levels, with_ordered_codes
from .target_means import number_targets, standardised
from .word_scores import commonest_classes, cross_fitted_scores, term_weights

# Fewer texts than this that a first fit also had are too few to cross-fit, or to mislead.
FEW_SEEN = 20


class Feature(NamedTuple):
    """One column of the matrix.

    Attributes
    ----------
    place : int
        The table's column that it comes from.
    field : int or None
        The index of the field that reads it. An unused column has none, and is all NaN.
    aspect : str
        Which of the field's numbers it is.
    score : int or None
        Or else, which of a text's scores.
    mean : int or None
        Or else, which of a level's mean targets.
    """

    place: int
    field: int | None = None
    aspect: str = ""
    score: int | None = None
    mean: int | None = None

    @property
    def suffix(self) -> str:
        """What its name adds to that of its column."""
        if self.score is not None:
            return f"_score{self.score}"
        if self.mean is not None:
            return f"_mean{self.mean}"
        return suffix_of(self.aspect)


@record
@dataclass(frozen=True, eq=False)
class FeatureMap(Frozen):
    """A feature for each of a table's columns, and then any more that they give.

    A date also gives its cycles, a text its length and scores, and a category of many
    levels their mean targets. NaN is a missing value.

    Attributes
    ----------
    schema : Schema
    levels : dict
        The labels that have a code, the heaviest first, by the place of their column. Any
        other level, rare or new, is a missing value.
    term_weights : dict
        (terms + a bias) x scores, by the place of each column of text.
    level_means : dict
        (all the levels + a new one) x targets, by the place of each such category.
    suits_float32 : bool
        Whether training kept the thresholds on these features clear of float32's rounding,
        wherever the gaps allowed it.
    """

    schema: Schema
    levels: dict[int, list[str]]
    term_weights: dict[int, np.ndarray]
    level_means: dict[int, np.ndarray]
    suits_float32: bool = True

    @classmethod
    def plain(cls, n_columns: int) -> "FeatureMap":
        """Return the map of an array of numbers."""
        return cls(Schema.plain(n_columns), {}, {}, {})

    @cached_property
    def features(self) -> list[Feature]:
        """What each column of the matrix is."""
        firsts: dict[int, Feature] = {}
        others = []
        for index, field in enumerate(self.schema.fields):
            place, own = field.place, []
            if field.categories() is not None:
                if place in self.levels:
                    own.append(Feature(place, index))
                if (means := self.level_means.get(place)) is not None:
                    own += [
                        Feature(place, index, mean=i) for i in range(means.shape[1])
                    ]
            for name, scale in field.aspects().items():
                if not name or scale.parts():
                    own.append(Feature(place, index, name))
            if field.learnt_name == "score":
                n_scores = self.term_weights[place].shape[1]
                own += [Feature(place, index, score=i) for i in range(n_scores)]
            if own and place not in firsts:
                firsts[place] = own.pop(0)
            others += own
        places = range(self.schema.n_columns)
        return [firsts.get(place, Feature(place)) for place in places] + others

    @cached_property
    def sources(self) -> np.ndarray:
        """The table's column that each feature comes from."""
        if self.schema.is_plain:
            return np.arange(self.schema.n_columns)
        return np.array([feature.place for feature in self.features])

    @property
    def n_features(self) -> int:
        """The number of columns of the matrix."""
        return self.schema.n_columns if self.schema.is_plain else len(self.features)

    @cached_property
    def key(self) -> str:
        """What is equal for maps that read alike, as do copies from a pickle."""
        return "plain" if self.schema.is_plain else joblib.hash(self)

    def name_of(self, index: int, columns: list[str]) -> str:
        """Name a feature after its column."""
        feature = self.features[index]
        return columns[feature.place] + feature.suffix

    def kind_of(self, index: int) -> str:
        """Return the kind of a feature's column, or "number" for what is derived from it."""
        feature = self.features[index]
        if feature.field is None or feature.suffix:
            return "number"
        return self.schema.fields[feature.field].kind

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Add up a value for each feature into one for each column."""
        return np.bincount(self.sources, values, self.schema.n_columns)

    def on_columns(self, places: np.ndarray | None) -> "FeatureMap":
        """Return the map of ``X[:, places]``. None is all the columns."""
        if places is None:
            return self
        moves = list(enumerate(places.tolist()))
        weights, means = self.term_weights, self.level_means
        return FeatureMap(
            self.schema.on_columns(places.tolist()),
            {new: self.levels[old] for new, old in moves if old in self.levels},
            {new: weights[old] for new, old in moves if old in weights},
            {new: means[old] for new, old in moves if old in means},
            self.suits_float32,
        )

    def relying_on(self, importances: np.ndarray) -> "FeatureMap":
        """Check later batches only in the columns that matter to a model."""
        return replace(self, schema=self.schema.relying_on(importances))

    def features_of(self, places: np.ndarray | None) -> np.ndarray | None:
        """List the features of some columns, in the order that `on_columns` has them."""
        n_columns = self.schema.n_columns
        if places is None or self.n_features == n_columns:
            return places
        others = self.sources[n_columns:]
        more = [n_columns + np.flatnonzero(others == place) for place in places]
        return np.concatenate([places, *more], dtype=np.int32)

    def read(self, X: "Table | FeatureRows") -> "FeatureRows":
        """Read a table, unless a map like this one has just read it or all its rows."""
        if isinstance(X, FeatureRows):
            return X
        last = X.last_read
        if isinstance(last, FeatureRows) and last.features.key == self.key:
            return last
        if X.cut_from is None:
            rows = self.rows_of(self.schema.read(X), X)
        else:
            whole, places = X.cut_from
            rows = self.read(whole)[places]
        X.last_read = rows
        return rows

    def matrix_for(self, estimator: Estimator, X: TableLike) -> Matrix:
        """Find a fitted estimator's columns in X, and return their matrix."""
        is_plain = self.schema.is_plain and is_float_array(estimator, X)
        if is_plain and isinstance(X, np.ndarray) and is_clean(X):
            if len(X) >= LEAST_ROWS:
                Columns(self.schema, len(X), [], X).warn_if_broken()
            return X  # the whole route would take as long as predicting a row
        return self.read(match_table(estimator, X)).matrix

    def level_codes(self, field: Field, column: Column) -> np.ndarray:
        """Return the codes of a column of a category's labels, with NaN for any other."""
        levels = field.categories()
        assert levels is not None
        return self._codes[field.place][levels.codes(column)]

    def rows_of(self, columns: Columns, table: Table) -> "FeatureRows":
        """Make the matrix of a table that has been read."""
        if columns.numbers is not None:
            return FeatureRows(self, columns.numbers)
        dtype = np.float32 if table.dtype == np.float32 else np.float64
        matrix = np.empty((columns.n_rows, self.n_features), dtype, order="F")
        fields, scores = self.schema.fields, {}
        copied, left = self._copied_features
        if isinstance(columns.values, np.ndarray):
            matrix[:, copied[0]] = columns.values[copied[1]].T
        else:
            left = list(range(self.n_features))
        for index in left:
            place, field, aspect, score, mean = self.features[index]
            if field is None:
                matrix[:, index] = np.nan
                continue
            values = columns.values[field]
            if score is not None:
                if place not in scores:
                    scores[place] = values.scores(self.term_weights[place])
                matrix[:, index] = scores[place][:, score]
            elif mean is not None:
                matrix[:, index] = self.level_means[place][values.astype(np.intp), mean]
            elif index in self.levels:
                matrix[:, index] = self._codes[place][values.astype(np.intp)]
            else:
                matrix[:, index] = fields[field].aspect(values, aspect)
        check_range(table, matrix, self.sources)
        return FeatureRows(self, matrix)

    @cached_property
    def _copied_features(self) -> tuple[np.ndarray, list[int]]:
        """The features that are a field's own values, over those fields, and the others."""
        copied, others = [], []
        for index, feature in enumerate(self.features):
            if feature.field is None or feature.suffix or index in self.levels:
                others.append(index)
            else:
                copied.append((index, feature.field))
        return np.array(copied, np.intp).reshape(-1, 2).T, others

    @cached_property
    def _codes(self) -> dict[int, np.ndarray]:
        """For each category, what the codes of its field become."""
        tables = {}
        for field in self.schema.fields:
            if (known := field.categories()) and field.place in self.levels:
                codes = {label: i for i, label in enumerate(self.levels[field.place])}
                found = [codes.get(label, np.nan) for label in known.labels]
                tables[field.place] = np.array([*found, np.nan])
        return tables

    def check_stored(self) -> None:
        """Refuse what a file gave, unless it can read a table."""
        self.schema.check_stored()
        fields = self.schema.learnt or []
        categories = {field.place for field in fields if field.categories() is not None}
        numbers = {field.place for field in fields if field.is_ordered}
        expect(self.levels.keys() == categories - numbers, "a column is not described")
        for labels in self.levels.values():
            expect(len({*labels, ""}) == len(labels) + 1, "a column has a level twice")
        texts = {
            one.place: one.n_learnt for one in fields if one.learnt_name == "score"
        }
        expect(self.term_weights.keys() == texts.keys(), "a text has no weights")
        for place, n_rows in texts.items():
            expect_array(self.term_weights[place], "term_weights", "f", n_rows, None)
        expect(
            self.level_means.keys() <= categories, "a column has no levels for means"
        )
        for field in fields:
            if (known := field.categories()) and field.place in self.level_means:
                means, n_codes = self.level_means[field.place], len(known.labels) + 1
                expect_array(means, "level_means", "f", n_codes, None)


class FeatureRows:
    """Rows that a `FeatureMap` has read. Their shape is that of their table.

    If the map was learnt from them, ``seen_texts`` has the fingerprints of the texts that
    its scores came from, by the place of their column.
    """

    def __init__(self, features: FeatureMap, matrix: Matrix) -> None:
        self.features, self.matrix = features, matrix
        self.shape = matrix.shape[0], features.schema.n_columns
        self.seen_texts: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: RowIndex) -> "FeatureRows":
        return FeatureRows(self.features, self.matrix[rows])

    @cached_property
    def by_column(self) -> Matrix:
        """The matrix in a form from which single columns are quick to take."""
        return (
            self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.tocsc()
        )


def _take_rows(X: FeatureRows, rows: RowIndex | None) -> FeatureRows:
    return X if rows is None else X[rows]


take_rows.register(FeatureRows, _take_rows)


columns_of.register(FeatureRows, lambda X: columns_of(X.matrix))


def learn_features(
    data: TrainingData,
    options: ReadOptions,
    max_levels: int,
    *,
    orders_levels: bool = False,
) -> FeatureRows:
    """Learn from a training table and read it, unless a committee already has.

    At most ``max_levels`` levels of a category get a code. With ``orders_levels``, the
    levels of a larger one get mean targets, as do whole numbers that are codes. No row's
    means, or scores of text, owe anything to its own target.
    """
    if isinstance(table := data.X, FeatureRows):
        return table
    columns = Columns.learn(table, options, data.weights)
    is_absent = None if data.weights is None else data.weights == 0
    if data.draw_weights is not None:
        data = replace(data, weights=data.draw_weights)
    if orders_levels:
        columns = with_ordered_codes(columns, table, data)
    warn_of_leaks(columns, data)
    columns = columns.profiled(data.present)
    levels = _heaviest_levels(columns, data.weights, max_levels)
    orders = _level_orders(columns, data, max_levels) if orders_levels else {}
    texts, present = _texts(columns), data.present
    weights = {
        place: term_weights(_score_targets(data, present), documents, present)
        for place, documents in texts.items()
    }
    means = {place: order.means for place, order in orders.items()}
    rows = FeatureMap(columns.schema, levels, weights, means).rows_of(columns, table)
    for place, order in orders.items():
        own = [
            index
            for index, feature in enumerate(rows.features.features)
            if feature.place == place and feature.mean is not None
        ]
        rows.matrix[present[:, np.newaxis], own] = order.of_rows
    if columns.numbers is None and is_absent is not None:
        rows.matrix[is_absent] = np.nan  # they were never read
    for place, documents in texts.items():
        _cross_fit_scores(rows, place, documents, data, present)
        rows.seen_texts[place] = np.unique(documents.fingerprints()[present])
    table.last_read = rows
    return rows


def reread_features(
    features: FeatureMap, data: TrainingData, seen_texts: dict[int, np.ndarray]
) -> FeatureRows:
    """Read the rows of a warm start. Those that the scores came from are cross-fitted."""
    table, present = data.X, data.present
    if len(present) < len(data) and not features.schema.is_plain:
        table = table.take(stand_ins(present, len(data)))
    columns = features.schema.read(table)
    rows = features.rows_of(columns, table)
    for place, documents in _texts(columns).items():
        seen = present[np.isin(documents.fingerprints()[present], seen_texts[place])]
        if len(seen) >= min(FEW_SEEN, len(present)):
            _cross_fit_scores(rows, place, documents, data, seen)
    return rows


def _heaviest_levels(
    columns: Columns, weights: np.ndarray | None, max_levels: int
) -> dict[int, list[str]]:
    """Choose the levels that get a code. Whole numbers have their bins instead."""
    schema, levels = columns.schema, {}
    for index, field in enumerate(schema.learnt or ()):
        main = schema.main_fields[field.place]
        if (known := field.categories()) is None or main.is_ordered:
            continue
        labels = known.labels
        if main is not field:
            # Sets of rare texts would fit the training rows better than their words do.
            labels = labels[: len(known.indicators) - 1]
        masses = np.bincount(columns.values[index], weights, len(labels))[: len(labels)]
        order = np.lexsort((np.array(labels, object), -masses))
        heaviest = [labels[i] for i in order if masses[i] > 0 and labels[i]]
        levels[field.place] = heaviest[:max_levels]
    return levels


def _level_orders(
    columns: Columns, data: TrainingData, max_levels: int
) -> dict[int, LevelOrder]:
    """Put in order the levels of each category that has more of them than codes."""
    schema, orders = columns.schema, {}
    for index, field in enumerate(schema.learnt or ()):
        main, known = schema.main_fields[field.place], field.categories()
        if known is None or not (main is field or main.is_ordered):
            continue
        if len(known.labels) - ("" in known.labels) > max_levels:
            order = order_levels(data, columns.values[index], len(known.labels) + 1)
            if order is not None:
                orders[field.place] = order
    return orders


def _texts(columns: Columns) -> dict[int, Documents]:
    """Return the documents of each column of text, by its place."""
    return {
        field.place: columns.values[index]
        for index, field in enumerate(columns.schema.learnt or ())
        if field.learnt_name == "score"
    }


def _score_targets(data: TrainingData, rows: np.ndarray) -> TrainingData:
    """Return what the scores predict, standardised on some rows and 0 on the others.

    The classes keep their own order, so that a score means the same in a warm start.
    """
    if data.classes is None:
        own = number_targets(data.y[rows])
    else:
        counts = np.bincount(data.y[rows], minlength=data.n_classes)
        scored = [1] if data.n_classes == 2 else np.sort(commonest_classes(counts))
        own = standardised(data.y[rows, np.newaxis] == scored)
    y = np.zeros((len(data), own.shape[1]))
    y[rows] = own
    return TrainingData(None, y, data.weights, bonds(data))


def _cross_fit_scores(
    rows: FeatureRows,
    place: int,
    documents: Documents,
    data: TrainingData,
    chosen: np.ndarray,
) -> None:
    """Give each of the chosen rows the scores that the others of them predict."""
    (scores,) = cross_fitted_scores(_score_targets(data, chosen), documents, [chosen])
    for index, feature in enumerate(rows.features.features):
        if feature.place == place and feature.score is not None:
            rows.matrix[chosen, index] = scores[:, feature.score]
