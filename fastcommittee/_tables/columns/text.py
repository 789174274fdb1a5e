"""A column that is read for its words."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._base.stored import expect, expect_array, record
from ..diagnostics.unused import NO_WORDS
from ..parsing.formats import LONGEST
from ..sources.column import Column
from .category import Category, why_labels_are_unused
from .field import Field, Learnt, TrainingColumn, percent
from .quantity import Quantity
from .scales import Scale, learn_scale
from .unread import holds_words
from .words import Documents, learn_terms, read_documents


@record
@dataclass(frozen=True, eq=False)
class Text(Field[Documents]):
    """A column that is read for its words.

    Attributes
    ----------
    hashes : ndarray of shape (n_terms,)
        Those of the terms that are kept, in ascending order.
    idf : ndarray of shape (n_terms,)
        1 + log((1 + texts) / (1 + texts with the term)), over the distinct texts.
    length : Scale
    """

    hashes: np.ndarray
    idf: np.ndarray
    length: Scale
    kind: ClassVar[str] = "text"
    learnt_name: ClassVar[str] = "score"

    @classmethod
    def learn(cls, given: TrainingColumn) -> list[Learnt]:
        options = given.options
        is_sought = isinstance(options.text_features, str)
        if is_sought and holds_words(given.sample, options.max_categories):
            return cls.learn_declared(given)
        return []

    @classmethod
    def learn_declared(cls, given: TrainingColumn) -> list[Learnt]:
        """Learn the words of a column, and its whole texts as levels."""
        column = given.column
        column.refuse_lists()
        if not column.labels:
            if np.isnan(column.values).all():
                return Quantity.learn(given)
            raise column.error(f"is named in text_features, but holds {column.kind}s.")
        hashes, idf, documents = learn_terms(column)
        text = cls(given.place, hashes, idf, learn_scale(documents.lengths, 0))
        levels = given.levels(column)
        are_long = sum(map(len, levels.labels)) > LONGEST * len(levels.labels)
        if levels.has_many and are_long:  # then only the common are worth storing
            levels = levels.only_common()
        whole = Learnt(Category(given.place, levels), levels.codes(column))
        return [whole, Learnt(text, documents)]

    def read(self, column: Column) -> Documents:
        column.refuse_lists()
        return read_documents(column.as_labels(), self.hashes, self.idf)

    def aspects(self) -> dict[str, Scale]:
        return {"length": self.length}

    def aspect(self, values: Documents, name: str) -> np.ndarray:
        return values.lengths

    @property
    def has_outputs(self) -> bool:
        """Whether it has any term. A length alone is not worth keeping."""
        return len(self.hashes) > 0

    @property
    def n_learnt(self) -> int:
        """A row of weights for each term, and one for the bias."""
        return len(self.hashes) + 1

    def why_unused(self, column: Column) -> str:
        return why_labels_are_unused(column, NO_WORDS)

    def describe(self) -> list[str]:
        phrases = [f"a score from {len(self.hashes):,} words and word pairs"]
        if share := self.length.missing_share:
            phrases.append(f"{percent(share)} empty")
        return phrases

    def check_stored(self) -> None:
        hashes = expect_array(self.hashes, "hashes", "i", None)
        expect((hashes[1:] > hashes[:-1]).all(), "the terms are out of order")
        idf = expect_array(self.idf, "idf", "f", len(hashes))
        expect(((idf >= 1) & (idf < 100)).all(), "idf is out of range")
        self.length.check_stored()
