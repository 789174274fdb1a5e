"""One column of text as TF-IDF of its terms, which are words and pairs of words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from ..._base.types import RowIndex
from ..parsing.formats import is_missing_word
from ..sources.column import Column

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

    def __getitem__(self, rows: RowIndex) -> "Documents":
        return Documents(self.tf_idf[rows], self.lengths[rows])

    def __len__(self) -> int:
        return len(self.lengths)

    @classmethod
    def joined(cls, parts: Sequence["Documents"]) -> "Documents":
        """Put rows end to end."""
        tf_idf = sparse.vstack([part.tf_idf for part in parts], format="csr")
        return cls(tf_idf, np.concatenate([part.lengths for part in parts]))

    @property
    def has_terms(self) -> np.ndarray:
        """Whether each row has a term that training knew."""
        return np.diff(self.tf_idf.indptr) > 0

    def fingerprints(self) -> np.ndarray:
        """Return an int32 for each row, which seldom is the same for other terms."""
        terms = self.tf_idf
        random = np.random.RandomState(0)  # whose stream NumPy never changes
        keys = random.randint(2**31, size=terms.shape[1], dtype=np.int64)
        sums = np.append(0, np.cumsum(keys[terms.indices]))[terms.indptr]
        return (np.diff(sums) % 2**31).astype(np.int32)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Apply (terms + a bias) x targets. A row with no known term gets the mean, 0."""
        weights = weights.astype(np.float32, copy=False)
        return self.tf_idf @ weights[:-1] + self.has_terms[:, np.newaxis] * weights[-1]


def learn_terms(column: Column) -> tuple[np.ndarray, np.ndarray, Documents]:
    """Keep the commonest of the terms that are in two distinct texts or more.

    Return their hashes, their idf, and the column's documents.
    """
    counts = _count(column.labels)
    hashes, n_texts = np.unique(
        np.concatenate([block.indices for block in counts]), return_counts=True
    )
    kept = np.sort(np.argsort(-n_texts, kind="stable")[:MAX_TERMS])
    kept = kept[n_texts[kept] > 1]
    idf = 1 + np.log((1 + len(column.labels)) / (1 + n_texts[kept]))
    hashes, idf = hashes[kept].astype(np.int32), idf.astype(np.float32)
    return hashes, idf, _documents(counts, hashes, idf)[column.values]


def read_documents(column: Column, hashes: np.ndarray, idf: np.ndarray) -> Documents:
    """Return the documents of a column of labels."""
    return _documents(_count(column.labels), hashes, idf)[column.values]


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


def _documents(
    counts: list[sparse.csr_array], hashes: np.ndarray, idf: np.ndarray
) -> Documents:
    sizes = np.concatenate([block.sum(axis=1) for block in counts], dtype=np.float64)
    tf_idf = sparse.vstack([_tf_idf(block, hashes, idf) for block in counts], "csr")
    return Documents(sparse.csr_array(tf_idf), np.log(np.where(sizes, sizes, np.nan)))


def _tf_idf(
    counts: sparse.csr_array, hashes: np.ndarray, idf: np.ndarray
) -> sparse.csr_array:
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
