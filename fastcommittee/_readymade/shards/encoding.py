"""One encoding for the pilot and all the shards, in which no row sees its own target."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._tables.encodings.encoding import Encoding
from ..._tables.encodings.learning import CROSS_FITTING_FOLDS, with_steps
from ..._tables.encodings.word_scores import cross_fitted_scores, term_weights
from ..._tables.schema import Columns
from ..encoded import EncodedTable, encoder_data, with_folds
from .levels import CountedColumn, LevelSums, Summing, summed
from .sample import Dealt


@dataclass(frozen=True)
class SharedEncoding:
    """The levels' means come from all the training rows, and the rest from the pilot's.

    Attributes
    ----------
    encoding : Encoding
    summing : Summing
    level_sums : dict
        Those behind each table of means, by the index of its field.
    pilot_contents : ndarray of uint64
        The sorted hashes of the rows that the texts' weights were learnt from.
    pilot_scores : dict
        Those rows' cross-fitted scores, by the index of each text's field.
    """

    encoding: Encoding
    summing: Summing
    level_sums: dict[int, LevelSums]
    pilot_contents: np.ndarray
    pilot_scores: dict[int, np.ndarray]

    @classmethod
    def learn(
        cls,
        read: TrainingData[Columns],
        dealt: Dealt,
        counted: dict[int, CountedColumn],
        summing: Summing,
    ) -> Self:
        """Learn from the sample, and from the columns that were counted, by their places."""
        columns, rows = read.X, dealt.split[0]
        data = encoder_data(read, summing.targets_of(read))
        encoding = Encoding(columns.schema, [], [])
        encoding = with_steps(encoding, columns, data, [rows], lambda: True)
        order = np.argsort(dealt.contents[rows], kind="stable")
        tables, level_sums, scores = [], {}, {}
        for index in encoding.many_levelled:
            field, values = encoding.fields[index], columns.values[index]
            if field.learnt_name == "score":
                tables.append(term_weights(data, values, rows))
                scores[index] = next(cross_fitted_scores(data, values, [rows]))[order]
            else:
                level_sums[index] = counted[field.place].sums
                tables.append(level_sums[index].means())
        contents = dealt.contents[rows[order] if scores else rows[:0]]
        encoding = replace(encoding, means=[tables])
        return cls(encoding, summing, level_sums, contents, scores)

    def encode(self, read: TrainingData[Columns], dealt: Dealt) -> EncodedTable:
        """Encode some training rows and the held-out ones, as one fold."""
        X = self.encoding.compactor.rows(read.X, is_exact=False)
        rows, end = dealt.split[0], 0
        outputs = self.encoding.mean_outputs(0)
        for index, table in zip(
            self.encoding.many_levelled, self.encoding.means[0], strict=True
        ):
            first, end = end, end + table.shape[1]
            if index in self.level_sums:
                own, values = rows, self._cross_fitted_means(index, read, dealt)
            else:
                own, values = self._cross_fitted_scores(index, dealt)
            X[np.ix_(own, outputs[first:end])] = values
        targets = self.summing.targets_of(read)
        return with_folds(read, self.encoding, X, targets, [dealt.split])

    def _cross_fitted_means(
        self, index: int, read: TrainingData[Columns], dealt: Dealt
    ) -> np.ndarray:
        """Give each training row the means of the whole table, less its part of these rows."""
        rows, level_sums = dealt.split[0], self.level_sums[index]
        terms = self.summing.terms(read, dealt.weights)[:, rows]
        codes = read.X.values[index][rows].astype(np.intp)
        parts = dealt.units[rows] % np.uint64(CROSS_FITTING_FOLDS)
        means = np.empty((len(rows), len(level_sums.priors)), np.float32)
        for part in range(CROSS_FITTING_FOLDS):
            own = np.flatnonzero(parts == part)
            left_out = summed(terms[:, own], codes[own], level_sums.sums.shape[1])
            means[own] = level_sums.means(left_out)[codes[own]]
        return means

    def _cross_fitted_scores(
        self, index: int, dealt: Dealt
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the training rows that the pilot had too, and their scores there."""
        rows = dealt.split[0]
        rows = rows[np.isin(dealt.contents[rows], self.pilot_contents)]
        places = np.searchsorted(self.pilot_contents, dealt.contents[rows])
        return rows, self.pilot_scores[index][places]
