"""What the readers of text share: missing values, and how a column is spelt.

Each reader takes a column's distinct labels and the `ColumnFormat` known so far. It returns
their values, NaN where it cannot read one, and the format with what it has learnt.
Where a label has two readings and nothing decides between them, it raises an error.
In training the labels decide for each other. A final format learns nothing more, so
that what becomes of a label never depends on the others.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..._base.stored import record
from ..._base.warning import warn
from ..sources.column import Column

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "\\n", "<na>", "#n/a"}
    | {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "missing", "unknown"}
    | {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
LONGEST = 80  # characters; longer text is not searched for a value
POSIX_FIRST_YEAR = 1969  # strptime's years of two digits run from 1969 to 2068

# Not NFKC, which would turn 10² into 102.
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\N{IDEOGRAPHIC SPACE}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
    "\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{WAVE DASH}"
    "\N{FULLWIDTH YEN SIGN}\N{FULLWIDTH POUND SIGN}\N{IDEOGRAPHIC FULL STOP}"
    "\N{ARABIC DECIMAL SEPARATOR}\N{ARABIC THOUSANDS SEPARATOR}\N{ARABIC PERCENT SIGN}",
    "    ----~¥£..'%",
    "\N{ZERO WIDTH SPACE}\N{LEFT-TO-RIGHT MARK}\N{RIGHT-TO-LEFT MARK}\ufeff",
)


@record
@dataclass(frozen=True)
class ColumnFormat:
    """How a column writes its values. None is not yet known.

    Attributes
    ----------
    decimal_mark : {".", ",", None}
    unit : str or None
        A currency's sign, "%", or "" for bare numbers.
    date_formats : list of str
        In the notation of ``strptime``. ISO dates need none.
    is_zoned, has_year : bool or None
        Whether times have a time zone, and a year.
    measure : str or None
        For a column with units, bounds or ranges, the unit of its values, or "".
    is_converted : bool
        Whether that column had several units, so that a bare number is in doubt.
    reads_bounds : bool
        Whether <1 and 20+ are numbers even if there is no ``measure``.
    brackets : {"minus", "years", None}
        Whether (2019) is an accountant's negative number, or a year.
    doubts_points : bool
        Whether 1.200 is refused, since training had thousands and never three decimals.
    first_year : int
        The first of the hundred years that two digits stand for.
    zone : str
        The time zone in which the parts of a date are taken. "" is UTC.
    reads_pst : bool
        Whether PST is America's, and not perhaps Manila's.
    is_final : bool
        Whether nothing more is learnt from the labels that are read.
    """

    decimal_mark: str | None = None
    unit: str | None = None
    date_formats: list[str] = field(default_factory=list)
    is_zoned: bool | None = None
    has_year: bool | None = None
    measure: str | None = None
    is_converted: bool = False
    reads_bounds: bool = True
    brackets: str | None = None
    doubts_points: bool = False
    first_year: int = POSIX_FIRST_YEAR
    zone: str = ""
    reads_pst: bool = True
    is_final: bool = False

    def tidied(
        self, labels: list[str], kind: str, tidy: Callable[[str], str]
    ) -> list[str]:
        """Return labels as the parser of a kind is to see them. ``tidy`` is that parser's."""
        return list(map(tidy, labels))

    @property
    def keeps_order_of_days(self) -> bool:
        """Whether the order that training settled holds even if it reads none of the days."""
        return True


BARE = ColumnFormat(unit="", is_final=True)  # of numbers about which no more is known


def is_missing_word(label: str) -> bool:
    """Tell whether people write this for a missing value."""
    return label.casefold() in MISSING_WORDS


def narrow(label: str) -> str:
    """Spell full-width and typographic digits, signs and spaces in ASCII."""
    return label if label.isascii() else label.translate(_NARROW).strip()


def quoted(label: str) -> str:
    """Show a user's text in a message."""
    return repr(label[:60])


def with_units(column: Column, known: ColumnFormat, found: set[str]) -> ColumnFormat:
    """Refuse a mix of currencies, or of percentages and bare numbers."""
    units = found if known.unit is None else found | {known.unit}
    signs = units - {""}
    if len(signs) > 1 or ("%" in units and len(units) > 1):
        listed = " and ".join(sorted(unit or "bare numbers" for unit in units))
        error = column.error(
            f"mixes {listed}, here or with the training table. Convert it to numbers "
            "in one unit."
        )
        # After bare numbers any one currency is taken, whatever the other rows have.
        if not known.is_final or known.unit or "%" in signs:
            raise error
        warn(str(error))
    return known if known.is_final else replace(known, unit=max(units, default=None))


def with_zones(column: Column, known: ColumnFormat, found: set[bool]) -> ColumnFormat:
    """Refuse a mix of times with a time zone and without."""
    zones = found if known.is_zoned is None else found | {known.is_zoned}
    if len(zones) > 1:
        raise column.error(
            "mixes times with a time zone and times without one, here or with the "
            "training table. Give them all a zone, or none."
        )
    return (
        known if known.is_final else replace(known, is_zoned=max(zones, default=None))
    )


def with_years(column: Column, known: ColumnFormat, found: set[bool]) -> ColumnFormat:
    """Refuse a mix of dates with a year and without."""
    years = found if known.has_year is None else found | {known.has_year}
    if len(years) > 1:
        raise column.error(
            "mixes dates with a year and dates without one, here or with the training "
            "table. Give them all a year."
        )
    return (
        known if known.is_final else replace(known, has_year=max(years, default=None))
    )
