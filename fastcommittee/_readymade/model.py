"""What a ready-made committee predicts with: an encoding, and a blend that reads it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.checks.memory import check_memory
from .._base.data.compact_rows import CompactRows
from .._base.frozen import Frozen
from .._base.models.attributions import Attributions
from .._base.models.model import Explaining
from .._base.parallel.tasks import Result, count_workers, map_on_threads
from .._base.stored import expect, record
from .._base.types import TableLike
from .._core.pooling import weighted_total
from .._tables.encodings.encoding import Encoding
from .._tables.schema import Columns
from .._tables.sources.table import Table
from .blend import Blend, Runner, Subcommittee
from .diagnostics import warn_of_new_dates
from .importances import Overview
from .trend import Trend

# A smaller block is not worth a thread. A larger one leaves the cache, and keeps Ctrl-C waiting.
LEAST_BLOCK_ROWS, MOST_BLOCK_ROWS = 256, 4096
BLOCK_VALUES = 1 << 20


@record
@dataclass(frozen=True, eq=False)
class CommitteeModel(Frozen):
    """Its methods take the rows that its own `map_blocks` makes. Threads may share it.

    Attributes
    ----------
    encoding : Encoding
    blend : Blend
    n_scores : int
        The number of raw scores of a row.
    date_ranges : dict
        The first and last training date of each field whose later dates are warned of.
    overview : Overview or None
        A model from format 1 has none.
    trend : Trend or None
        What a regressor's scores are without.
    """

    encoding: Encoding
    blend: Blend
    n_scores: int
    date_ranges: dict[int, tuple[float, float]]
    overview: Overview | None
    trend: Trend | None = None

    @cached_property
    def _most_block_rows(self) -> int:
        n_members = max(map(len, self.blend.families.values()))
        n_values = len(self.encoding.compactor.layout.value_outputs)
        row_size = max(n_members * self.n_scores, n_values)
        return min(max(BLOCK_VALUES // row_size, 1), MOST_BLOCK_ROWS)

    @cached_property
    def _parts(self) -> list[tuple[float, Subcommittee, Runner]]:
        """Each part, made ready so that one row costs little but arithmetic."""
        like = self.encoding.compactor.empty(0)
        pairs = zip(self.blend.weights.tolist(), self.blend.parts, strict=True)
        return [(weight, part, part.runner(like)) for weight, part in pairs]

    @cached_property
    def _counting(self) -> list[tuple[float, Subcommittee, Runner]]:
        return [part for part in self._parts if part[0] > 0]

    def read(self, X: TableLike, owner: str) -> Columns:
        """Read a later table. Messages speak of ``owner``."""
        columns = self.encoding.schema.read(Table(X), owner)
        warn_of_new_dates(columns, self.date_ranges)
        return columns

    def map_blocks(
        self,
        answer: Callable[[CompactRows], Result],
        columns: Columns,
        n_jobs: int | None,
    ) -> list[Result]:
        """Encode a table in blocks of rows, and return a function's answer for each.

        A block goes all the way on one thread, so that the encoding is shared out too.
        """
        encode, n_rows = self.encoding.compactor.rows, columns.n_rows
        if n_rows <= min(LEAST_BLOCK_ROWS, self._most_block_rows):
            return [answer(encode(columns))]
        n_threads = count_workers(n_jobs)
        n_turns = math.ceil(n_rows / (n_threads * self._most_block_rows))
        step = math.ceil(n_rows / (n_threads * n_turns))
        step = min(max(step, LEAST_BLOCK_ROWS), self._most_block_rows)

        def answer_block(first: int) -> Result:
            return answer(encode(columns.take(slice(first, first + step))))

        return map_on_threads(answer_block, range(0, n_rows, step), n_threads)

    def scores(self, rows: CompactRows) -> np.ndarray:
        """Return the raw scores, as rows x scores."""
        # All run before any is pooled, since each drives NumPy's code out of the cache.
        outputs = [run(rows) for _, _, run in self._counting]
        pairs = zip(self._counting, outputs, strict=True)
        scores = [part.scores(own, self.blend.loss) for (_, part, _), own in pairs]
        return weighted_total(scores, [weight for weight, _, _ in self._counting])

    def answers(self, family: str, rows: CompactRows) -> np.ndarray:
        """Return a family's members x rows x (classes, or targets in standard units)."""
        return np.concatenate(
            [
                part.answers(run(rows), self.blend.loss)
                for _, part, run in self._parts
                if part.family == family
            ]
        )

    def contributions(
        self, columns: Columns, n_threads: int
    ) -> Iterator[tuple[Columns, Attributions]]:
        """Yield blocks of rows, with their scores shared out among the user's columns."""
        encoding, overview = self.encoding, self.overview
        # Without the mean row, numbers start from their medians.
        baseline = np.zeros(encoding.width) if overview is None else overview.baseline
        how = Explaining(encoding.sources, encoding.n_columns, baseline, n_threads)
        n_rows, row_size = columns.n_rows, encoding.n_columns * self.n_scores
        what = f"Explaining {n_rows:,} rows of {row_size:,} values"
        check_memory(16 * n_rows * row_size, what, "Explain fewer rows at a time.")
        for _, block in columns.blocks(max(row_size, encoding.width // 4)):
            yield block, self.blend.contributions(encoding.compactor.rows(block), how)

    def check_stored(self, classes: np.ndarray | None, n_scores: int) -> None:
        """Refuse a model from a file, unless it gives so many scores of these targets."""
        encoding = self.encoding
        encoding.check_stored()
        expect(self.n_scores == n_scores, "it has the wrong number of scores")
        is_known = self.date_ranges.keys() <= set(range(len(encoding.fields)))
        expect(is_known, "a column of dates is out of range")
        if self.overview is not None:
            self.overview.check_stored(encoding)
        if self.trend is not None:
            expect(classes is None, "classes have a trend")
            self.trend.check_stored(encoding.schema, n_scores)
        no_rows = Columns(encoding.schema, 0, [])
        like = replace(encoding.compactor.empty(0), table=no_rows)
        self.blend.check_stored(like, classes, n_scores)
