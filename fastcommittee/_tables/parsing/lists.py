"""Lists that arrived as text: in brackets, as Python, NumPy, JSON and SQL print them."""

import ast
import re
from contextlib import suppress

from ..sources.column import Column, ListItems, tidy_label
from .formats import is_missing_word
from .numerals import looks_like_number

BRACKETS = "[]", "()", "{}"
EMPTY_SETS = "set()", "frozenset()"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints an array without commas.
_QUOTED_ITEMS = re.compile(rf"(?:\s*+(?:{_QUOTED}))++\s*+")
_ITEM = re.compile(rf"\s*+({_QUOTED}|[^,\"\[\]{{}}]*+)\s*+(?:,|\Z)")
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*+)\)")
_BARE_NUMBERS = re.compile(r"(?:[-+\d.e\s]|nan)++")


def listed_items(column: Column, label: str) -> ListItems | None:
    """Return the items of a cell that is a list or prints one, and else None."""
    if (items := column.lists.get(label)) is not None:
        return items
    if label in EMPTY_SETS:
        return []
    if label[:1] + label[-1:] not in BRACKETS:
        return None
    if label[0] == "(" and looks_like_number(label):  # an accountant's (1,200)
        return None
    inside = label[1:-1].strip()
    if "np." in inside:
        inside = _NUMPY_SCALAR.sub(r"\1", inside)
    if _BARE_NUMBERS.fullmatch(inside):
        return inside.split()
    if _QUOTED_ITEMS.fullmatch(inside):
        return list(map(_unquoted, re.findall(_QUOTED, inside)))
    if not any(mark in inside for mark in "'\"[]{}"):
        return split_items(inside.removesuffix(","), ",") if inside else []
    return _comma_separated(inside)


def _comma_separated(text: str) -> list[str] | None:
    """Read items, some in quotes. A dict or a nested list gives None."""
    items, start = [], 0
    while start < len(text):
        if (found := _ITEM.match(text, start)) is None:
            return None
        item, start = found[1].strip(), found.end()
        if item.startswith("'") and not re.fullmatch(_QUOTED, item):
            return None
        items.append(_unquoted(item) if item[:1] in ("'", '"') else item)
    return items


def _unquoted(item: str) -> str:
    text = item[1:-1]
    if "\\" in text:
        with suppress(SyntaxError, ValueError):
            # JSON may escape a slash, and writes an emoji as two halves.
            halves = ast.literal_eval(item.replace("\\/", "/"))
            text = halves.encode("utf-16", "surrogatepass").decode("utf-16")
    return tidy_label(text)


def split_items(text: str, separators: str) -> list[str]:
    """Split text at any of some characters. A missing value has no items."""
    if is_missing_word(text):
        return []
    for other in separators[1:]:
        text = text.replace(other, separators[0])
    return [one.strip() for one in text.split(separators[0])] if separators else [text]
