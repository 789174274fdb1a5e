"""A column with a set of labels in each cell."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import median
from typing import ClassVar

import numpy as np

from ..._base.stored import expect, record
from ..diagnostics.unused import CONSTANT
from ..parsing.detection import LabelCounts, kind_of
from ..parsing.lists import listed_items, split_items
from ..sources.column import Column, spell_number
from .field import Learnt, NumericField, TrainingColumn
from .scales import learn_scale
from .spellings import LabelIndex, Spellings, merge_spellings

SEPARATORS = "|;,"  # in the order in which they are tried
# So many tags have an indicator, or up to MOST_TAGS while rows x tags stay within MAX_CELLS.
MAX_TAGS, MOST_TAGS, MAX_CELLS = 256, 1024, 1 << 25
OTHERS = "others"
# Of a column's distinct texts, the shares that must be in brackets or have a separator.
LISTED, SEPARATED = 0.5, 0.2
RECURRING = 0.8  # the share of the parts that must be in several distinct texts
ROWS_PER_PAIR = 5  # on average, for pairs that come in both orders to stay labels
LONGEST_PHRASE = 3  # words between commas, past which those are a sentence's


@record
@dataclass(frozen=True, eq=False)
class Tags(NumericField):
    """Its values are rows x (tags + 1): an indicator of each, and a count of all others.

    Attributes
    ----------
    tags : list of str
        Those that have an indicator, the commonest first.
    spellings : Spellings
    separators : str
        The characters at which text without brackets is split.
    """

    tags: list[str]
    spellings: Spellings
    separators: str
    kind: ClassVar[str] = "tags"

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        column = given.column
        if (separator := _separator_of(given)) is None:
            return []
        cells = [_tags_in(column, label, separator) for label in column.labels]
        counts: Counter[str] = Counter()
        for own, n_rows in zip(cells, column.counts().tolist(), strict=True):
            counts.update(dict.fromkeys(own, n_rows))
        totals, spellings = merge_spellings(counts)
        limit = np.clip(MAX_CELLS // len(column.values), MAX_TAGS, MOST_TAGS)
        tags = [tag for tag, n_rows in totals.items() if n_rows > 1][:limit]
        # A later table may join the tags with any separator that none of them contains.
        letters = set("".join(totals))
        free = "".join(
            one for one in SEPARATORS if one == separator or one not in letters
        )
        bare = cls(given.place, {}, tags, spellings.of_labels(tags), free)
        values = bare._indicators(cells)[column.values]
        scales = {
            name: learn_scale(bare.aspect(values, name), 0) for name in bare._places
        }
        return [Learnt(cls(given.place, scales, tags, bare.spellings, free), values)]

    def read(self, column: Column) -> np.ndarray:
        column = column.as_labels()
        cells = [_tags_in(column, label, self.separators) for label in column.labels]
        return self._indicators(cells)[column.values]

    def _indicators(self, cells: list[set[str]]) -> np.ndarray:
        codes = {tag: self._index.code(tag) for tag in set(chain.from_iterable(cells))}
        rows = np.repeat(np.arange(len(cells)), list(map(len, cells)))
        places = np.array([codes[tag] for own in cells for tag in own], np.intp)
        matrix = np.zeros((len(cells), len(self.tags) + 1), np.uint8)
        matrix[rows, places] = 1
        n_others = np.bincount(rows[places == len(self.tags)], minlength=len(cells))
        matrix[:, -1] = np.minimum(n_others, np.iinfo(np.uint8).max)
        return matrix

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.tags, self.spellings)

    @cached_property
    def _places(self) -> dict[str, int]:
        names = [*(f"={tag}" for tag in self.tags), OTHERS]
        return {name: place for place, name in enumerate(names)}

    def aspect(self, values: np.ndarray, name: str) -> np.ndarray:
        return values[:, self._places[name]].astype(np.float64)

    def why_unused(self, column: Column) -> str:
        return CONSTANT if self.tags else "no tag is on two of its rows"

    def describe(self) -> list[str]:
        phrases = [f"{len(self.tags)} tags"]
        if self.scales[OTHERS].spread > 0:
            phrases.append("and a count of the rarer ones")
        return phrases

    def check_stored(self) -> None:
        is_whole = len(self._places) == len(self.tags) + 1
        expect(is_whole and [*self.scales] == [*self._places], "a tag has no scale")
        self.spellings.check_stored(self.tags)
        super().check_stored()


def _tags_in(column: Column, label: str, separators: str) -> set[str]:
    items = listed_items(column, label)
    if items is None:
        items = split_items(label, separators)
    elif isinstance(items, np.ndarray):
        items = [spell_number(one) for one in items.tolist() if one == one]
    return set(items) - {"", "None", "null", "nan"}


def _separator_of(given: TrainingColumn) -> str | None:
    """Return what parts the tags: "" for lists, and None if the cells are not tags."""
    column, sample = given.column, given.sample
    if column.lists:
        return ""
    lists = [
        own for label in sample if (own := listed_items(column, label)) is not None
    ]
    are_quoted = any(label.startswith(("['", '["')) for label in sample)
    if len(lists) > LISTED * len(sample) and (are_quoted or max(map(len, lists)) > 1):
        return ""
    for separator in SEPARATORS:
        if sum(separator in label for label in sample) <= SEPARATED * len(sample):
            continue
        if separator == "," and not _commas_part_tags(sample):
            continue
        cells = _parts(column.labels, separator)
        # Labels keep the order of a pair, but each needs rows of its own to be of use.
        are_common = len(column.values) >= ROWS_PER_PAIR * len(cells)
        if _recur(cells) and not (are_common and _are_ordered_pairs(cells)):
            return separator
    return None


def _parts(labels: Iterable[str], separator: str) -> list[list[str]]:
    cells = (split_items(label, separator) for label in labels)
    return [parts for own in cells if (parts := list(filter(None, own)))]


def _recur(cells: list[list[str]]) -> bool:
    """Tell whether the parts combine freely, as a town and its country do not."""
    counts = Counter(part for own in cells for part in set(own))
    n_recurring = sum(count for count in counts.values() if count > 1)
    return n_recurring >= RECURRING * counts.total() > 0


def _are_ordered_pairs(cells: list[list[str]]) -> bool:
    """Tell whether all are pairs that come in both orders, as routes and matches do."""
    if any(len(own) != 2 for own in cells):
        return False
    pairs = {(first, second) for first, second in cells if first != second}
    return any((second, first) in pairs for first, second in pairs)


def _commas_part_tags(sample: LabelCounts) -> bool:
    """Tell whether commas part tags, and not a sentence, a date or "Smith, John"."""
    cells = _parts(sample, ",")
    lengths = [len(part.split()) for own in cells for part in own]
    if not lengths or median(lengths) > LONGEST_PHRASE:
        return False
    firsts = {own[0] for own in cells}
    laters = {part for own in cells for part in own[1:]}
    are_anywhere = 2 * len(firsts & laters) > len(firsts | laters)
    are_many = 4 * sum(len(own) > 2 for own in cells) >= len(cells)
    return (are_anywhere or are_many) and kind_of(sample)[0] == "category"
