"""Noticing labels that are more than labels: words, or a quantity that we cannot read."""

import re
from collections import Counter
from collections.abc import Callable
from statistics import median

from ..._base.warning import warn
from ..parsing.days import MONTH_NAMES
from ..parsing.detection import FEW, UNPARSED_WORDS, LabelCounts
from ..parsing.formats import LONGEST, narrow, quoted
from ..parsing.measures import bare_ranges, split_measure
from ..parsing.units import is_known
from ..sources.column import Column
from .field import ReadOptions
from .levels import COMMON
from .words import UNSPACED, words_of

SENTENCE = 5  # words; names and codes have fewer
RARE = 0.2  # the share of rows with rare phrases, from which the words are of help

# A script without spaces has about two characters to a word.
_WORD = re.compile(rf"[{UNSPACED}]{{2}}|[^\s{UNSPACED}]+")
_IN_A_CODE = re.compile(r"\S*[\d@]\S*")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,]{1,12})")
_WITH_PHRASE = re.compile(r"[-+]?\d[\d.,]*([ /].{1,20})")
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTH_NAMES)
_TIME_LIKE = re.compile(
    rf"""
    (?<![\w:]) \d\d?:[0-5]\d (?::[0-5]\d)? (?![\d:])           # a clock, anywhere
    | ^(?:\w+,?\s)? (?:                                        # after any weekday:
        \d\d?([-/._\s])\d\d?\1(?:19|20)\d\d (?![-.]?\d)        # 25 03 2024
        | (?:19|20)\d\d([-/._\s])\d\d?\2\d\d? (?![-.]?\d)      # 2024_03_25
        | \d\d?\W+(?:de\s)?[^\W\d]{{3,10}}\W+(?:de\s)?(?:19|20)\d\d\b  # 25 mars 2024
        | (?:{_MONTH})\.?\s\d | \d\d?\s(?:{_MONTH})\b          # March 25th or 26th
    )
    | ^(?:[0-3]\d[/.][01]\d\.? | [01]\d/[0-3]\d)$              # 25/03
    | ^\d+\s[a-z]+\sago$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_AMOUNT_LIKE = re.compile(
    r"""
    \d\s?(?:±|\+/-)\s?\d                # 5 ± 0.2
    | ^\d+\s\d/\d\d?\b | ^\d*[¼½¾]      # 1 1/2
    | ^\d+'\d+$                         # feet and inches
    | ^[\d.]+\s?[x*\xd7]\s?10           # a power of ten
    | ^[(\[]-?[\d.]+,\s?-?[\d.]+[)\]]$  # an interval
    | ^-?[\d.,]+\s?[(\[]                # a number with a remark
    | ^\W{1,2}\d+[.,]\d+\W?$            # a fraction after a mark
    """,
    re.VERBOSE,
)


def holds_words(sample: LabelCounts, max_categories: int) -> bool:
    """Tell whether labels are prose, or varied phrases whose words recur."""
    if len(sample) <= max(max_categories, FEW):
        return False
    n_rare = sum(count for count in sample.values() if count < COMMON)
    is_varied = n_rare >= RARE * sum(sample.values()) or 2 * n_rare > len(sample)
    if not is_varied or (n_words := _usual_length(sample)) < 2:
        return False
    if n_words < SENTENCE and _resemblance(sample):
        return False
    # What has digits in it is a number or a code, and "Customer" before each is no news.
    starts = (_IN_A_CODE.sub("", one[: 4 * LONGEST]) for one in sample)
    counts = Counter(word for start in starts for word in set(words_of(start)))
    recurring = [count for count in counts.values() if count > 1]
    return len(recurring) > FEW and sum(recurring) >= len(sample)


def _usual_length(sample: LabelCounts) -> float:
    return median(len(_WORD.findall(one[: 4 * LONGEST])) for one in sample)


def warn_of_unread_text(
    column: Column, sample: LabelCounts, options: ReadOptions
) -> None:
    """Warn of labels whose meaning is lost when they are only told apart."""
    n_own = sum(count == 1 for count in sample.values())
    is_varied = len(sample) > options.max_categories and 2 * n_own > len(sample)
    if is_varied and _usual_length(sample) >= SENTENCE:
        warn(
            f"Column {column.name!r} holds free text, such as "
            f"{quoted(next(iter(sample)))}. Its words are not read, so it is of little "
            "or no use. Drop it, or see text_features in the trees, the ready-made "
            "committees and TableEncoder, which needs a y for it.",
        )
    elif found := _resemblance(sample):
        warn(
            f"Column {column.name!r} is read as categories, but seems to hold "
            f"{found[0]}, such as {quoted(found[1])}. If so, convert it. If not, "
            f"{options.how_to_declare}.",
        )


def _resemblance(sample: LabelCounts) -> tuple[str, str] | None:
    """Say what the labels seem to be, and give one of them."""
    if len(sample) <= FEW:
        return None
    tests: dict[str, Callable[[str], object]] = {
        "dates or times": _TIME_LIKE.search,
        "numbers with units or bounds": _is_amount_like,
    }
    for name, test in tests.items():
        alike = [one for one in sample if len(one) <= LONGEST and test(narrow(one))]
        if len(alike) > FEW and 2 * len(alike) >= len(sample):
            return name, alike[0]
    if _end_alike(sample, _WITH_UNIT, UNPARSED_WORDS) or _end_alike(
        sample, _WITH_PHRASE, 1
    ):
        return "numbers with a unit", next(iter(sample))
    if _are_loose_ranges(sample):
        return "ranges of numbers", next(iter(sample))
    return None


def _end_alike(sample: LabelCounts, pattern: re.Pattern[str], n_endings: int) -> bool:
    endings = {(found := pattern.fullmatch(label)) and found[1] for label in sample}
    return None not in endings and len(endings) <= n_endings


def _is_amount_like(label: str) -> bool:
    if (measure := split_measure(label)) is None:
        return _AMOUNT_LIKE.search(label) is not None
    has_unit = any(
        is_known(unit) or (unit and "." in number) for number, unit in measure.terms
    )
    is_sum = len(measure.ends[0]) > 1 and " " in label and label.islower()
    return has_unit or is_sum or bool(measure.currency) or measure.side is not None


def _are_loose_ranges(sample: LabelCounts) -> bool:
    """Tell whether pairs rise, with ends of one length as 555-1234 has not."""
    pairs = bare_ranges(list(filter(None, map(split_measure, sample))))
    n_even = sum(len(f"{low:.0f}") == len(f"{high:.0f}") for low, high in pairs)
    return 2 * n_even >= len(sample) and all(low <= high for low, high in pairs)
