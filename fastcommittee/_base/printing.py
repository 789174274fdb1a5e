"""Tables for people, as text and as HTML. The user's own names always stay plain text."""

import html
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

LONGEST_CELL = 120  # characters

# The lines of a table, of which the first is its header.
Cells: TypeAlias = Sequence[Sequence[str]]


def printable(name: object) -> str:
    """Return a name as it is, or quoted if it could break a line or move a cursor."""
    text = str(name)
    return text if text.isprintable() else repr(text)


def counted(n: int, noun: str) -> str:
    """Write a count with its noun, as in 1 row and 2,000 rows."""
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"


def shortened_cell(text: str) -> str:
    """Cut a text that would make a table too wide."""
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 3] + "..."


def column_widths(lines: Cells) -> list[int]:
    """Return the length of the longest printed cell in each column."""
    columns = zip(*lines, strict=True)
    return [max(len(printable(cell)) for cell in column) for column in columns]


def text_table(
    lines: Cells, *, align_right: bool = False, widths: Sequence[int] | None = None
) -> str:
    """Set the cells in columns. The first column is always aligned to the left.

    Tables that are given the same ``widths`` line up with each other.
    """
    first_width, *other_widths = widths or column_widths(lines)
    pad = str.rjust if align_right else str.ljust
    printed = []
    for line in lines:
        first, *others = map(printable, line)
        cells = [first.ljust(first_width), *map(pad, others, other_widths)]
        printed.append("  ".join(cells).rstrip())
    return "\n".join(printed)


def html_element(tag: str, text: str, style: str = "") -> str:
    """Return an element that shows the text as it is."""
    attributes = f' style="{style}"' if style else ""
    return f"<{tag}{attributes}>{html.escape(text)}</{tag}>"


def html_table(lines: Cells, caption: str = "", style: str = "") -> str:
    """Return the cells as an HTML table. The style is that of each cell."""
    parts = [html_element("caption", caption)] if caption else []
    for number, line in enumerate(lines):
        tag = "th" if number == 0 else "td"
        cells = "".join(html_element(tag, printable(cell), style) for cell in line)
        parts.append(f"<tr>{cells}</tr>")
    return f"<table>{''.join(parts)}</table>"


def html_block(elements: Iterable[str]) -> str:
    """Join elements for a notebook, where MathJax must not read $a$ as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(elements)}</div>'


class Page(NamedTuple):
    """A title, some sentences and some tables."""

    title: str
    notes: Sequence[str]
    tables: Sequence[Cells]

    def text(self) -> str:
        """Return it for a terminal."""
        head = "\n".join([self.title, *map(printable, self.notes)])
        return "\n\n".join([head, *map(text_table, self.tables)])

    def html(self) -> str:
        """Return it for a notebook, which would set the cells to the right."""
        notes = [html_element("p", printable(note), "margin: 0") for note in self.notes]
        tables = [html_table(one, style="text-align: left") for one in self.tables]
        spaced = [f'<div style="margin-top: 1em">{table}</div>' for table in tables]
        return html_block([html_element("strong", self.title), *notes, *spaced])
