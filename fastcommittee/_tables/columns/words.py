"""One column of text as TF-IDF of its terms, which are words and pairs of words."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from ..._base.stored import expect, expect_array, record
from ..parsing.formats import is_missing_word
from ..sources.column import Column
from .scales import Scale, learn_scale

MAX_CHARACTERS = 20_000  # that are read of a cell
MAX_TERMS = 1 << 15
N_HASHES = 1 << 30  # so many that hardly any two terms share one
BLOCK = 4096  # texts that are hashed at a time

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff"
# Accents and vowel signs, which \w leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_ASCII_WORD = re.compile(r"[a-z0-9_]+|[!?]")
_WORD = re.compile(rf"(?:[^\W{UNSPACED}]|[{_MARKS}])+|[!?{UNSPACED}{_EMOJI}]")


def words_of(text: str) -> list[str]:
    """Split a text into words without case. Without spaces, a character is a word."""
    text = text[:MAX_CHARACTERS]
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _terms(text: str) -> list[str]:
    words = [] if is_missing_word(text) else words_of(text)
    return [*words, *map(" ".join, pairwise(words))]


@dataclass(frozen=True)
class Documents:
    """The rows of a text column: their TF-IDF, and the log of their number of terms."""

    tf_idf: sparse.csr_array
    lengths: np.ndarray

    def __getitem__(self, rows: Any) -> "Documents":
        return Documents(self.tf_idf[rows], self.lengths[rows])

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def has_terms(self) -> np.ndarray:
        """Whether each row has a term that training knew."""
        return np.diff(self.tf_idf.indptr) > 0

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Apply (terms + a bias) x targets. A row with no known term gets the mean, 0."""
        weights = weights.astype(np.float32, copy=False)
        return self.tf_idf @ weights[:-1] + self.has_terms[:, np.newaxis] * weights[-1]


@record
@dataclass(frozen=True)
class Text:
    """A column that is read for its words.

    Attributes
    ----------
    place : int
        Its place in the training table.
    hashes : ndarray of shape (n_terms,)
        Those of the terms that are kept, in ascending order.
    idf : ndarray of shape (n_terms,)
        1 + log((1 + texts) / (1 + texts with the term)), over the distinct texts.
    length : Scale
    """

    place: int
    hashes: np.ndarray
    idf: np.ndarray
    length: Scale
    kind: ClassVar = "text"
    learnt_name: ClassVar = "score"
    may_be_codes: ClassVar = False

    @property
    def has_outputs(self) -> bool:
        """Whether it has any term. A length alone is not worth keeping."""
        return len(self.hashes) > 0

    def without_bins(self) -> Self:
        """Return the field, which has no bins."""
        return self

    @property
    def n_learnt(self) -> int:
        """The rows of its table of weights: one for each term, and a bias."""
        return len(self.hashes) + 1

    def parts(self) -> list[str]:
        """Name the outputs that owe nothing to the target."""
        return [f"length_{part}" for part in self.length.parts()]

    def check_stored(self) -> None:
        """Refuse arrays from a file that do not go together."""
        hashes = expect_array(self.hashes, "hashes", "i", None)
        expect((hashes[1:] > hashes[:-1]).all(), "the terms are out of order")
        idf = expect_array(self.idf, "idf", "f", len(hashes))
        expect(((idf >= 1) & (idf < 100)).all(), "idf is out of range")
        self.length.check_stored()

    def read(self, column: Column) -> Documents:
        """Return a column's documents."""
        column = column.as_labels()
        return _documents(_count(column.labels), self.hashes, self.idf)[column.values]


def learn_text(column: Column, place: int) -> tuple[Text, Documents]:
    """Keep the commonest of the terms that are in two distinct texts or more."""
    counts = _count(column.labels)
    hashes, n_texts = np.unique(
        np.concatenate([block.indices for block in counts]), return_counts=True
    )
    kept = np.sort(np.argsort(-n_texts, kind="stable")[:MAX_TERMS])
    kept = kept[n_texts[kept] > 1]
    idf = 1 + np.log((1 + len(column.labels)) / (1 + n_texts[kept]))
    hashes, idf = hashes[kept].astype(np.int32), idf.astype(np.float32)
    documents = _documents(counts, hashes, idf)[column.values]
    return Text(place, hashes, idf, learn_scale(documents.lengths, 0)), documents


def _count(texts: list[str]) -> list[sparse.csr_array]:
    """Return blocks of texts x hashes."""
    vectoriser = HashingVectorizer(
        analyzer=_terms,
        n_features=N_HASHES,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    blocks = (texts[first : first + BLOCK] for first in range(0, len(texts), BLOCK))
    # It gives matrices or arrays, as scikit-learn's sparse_interface is set.
    return [sparse.csr_array(vectoriser.transform(block)) for block in blocks]


def _documents(counts: list[Any], hashes: np.ndarray, idf: np.ndarray) -> Documents:
    sizes = np.concatenate([block.sum(axis=1) for block in counts], dtype=np.float64)
    tf_idf = sparse.vstack([_tf_idf(block, hashes, idf) for block in counts], "csr")
    return Documents(sparse.csr_array(tf_idf), np.log(np.where(sizes, sizes, np.nan)))


def _tf_idf(counts: Any, hashes: np.ndarray, idf: np.ndarray) -> Any:
    """Return (1 + log count) idf for the known terms, with each row of length 1."""
    if not len(hashes):
        return sparse.csr_array((counts.shape[0], 0), dtype=np.float32)
    places = np.searchsorted(hashes[:-1], counts.indices)
    known = np.flatnonzero(hashes[places] == counts.indices)
    places, starts = places[known], np.searchsorted(known, counts.indptr)
    values = ((1 + np.log(counts.data[known])) * idf[places]).astype(np.float32)
    parts = values, places.astype(np.int32), starts.astype(np.int32)
    return normalize(
        sparse.csr_array(parts, (counts.shape[0], len(hashes))), copy=False
    )
