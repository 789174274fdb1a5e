"""The units that are converted into each other, and those known by name alone."""

DAY = 86400.0
YEAR = 365.2425 * DAY


def _family(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split("|")}


COUNT = _family(
    {
        "": 1,
        "k|thousand": 1e3,
        "万": 1e4,
        "lakh|lac": 1e5,
        "m|mn|mio|million": 1e6,
        "cr|crore": 1e7,
        "億|亿": 1e8,
        "b|bn|billion": 1e9,
    }
)
TIME = _family(
    {
        "ms": 1e-3,
        "s|sec|second": 1,
        "m|min|minute": 60,
        "h|hr|hour": 3600,
        "d|day": DAY,
        "w|wk|week": 7 * DAY,
        "mo|month": YEAR / 12,
        "y|yr|year": YEAR,
    }
)
LENGTH = _family(
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3}
    | {'in|inch|inche|"': 0.0254, "ft|foot|feet|'": 0.3048, "mi|mile": 1609.344}
)
MASS = _family({"mg": 1e-3, "g": 1, "kg": 1e3, "oz": 28.349523125, "lb": 453.59237})
VOLUME = _family({"ml|cc": 1e-3, "cl": 1e-2, "l|litre|liter": 1})
BYTES = _family({"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12})
# A unit of several families belongs to the first, unless the column has others.
FAMILIES = (LENGTH, TIME, MASS, VOLUME, BYTES, COUNT)
OTHERS = frozenset(
    {"%", "°", "°c", "°f", "℃", "m²", "sqft", "sq ft", "km/h", "mph", "kw", "hp"}
)


def singular(word: str) -> str:
    """Spell a unit in lower case, without a plural's s or a full stop."""
    word = word.strip(" .").lower()
    return word.removesuffix("s") if len(word) > 2 and "/" not in word else word


def family_of(unit: str) -> dict[str, float]:
    """Return the sizes of the units that can be converted to this one."""
    return next((family for family in FAMILIES if unit in family), {unit: 1})


def is_known(unit: str) -> bool:
    """Tell whether this is surely a unit, as no single letter is."""
    if unit.endswith(("/l", "/dl", "/ml", "/kg")):  # a concentration
        return True
    is_listed = unit in OTHERS or any(unit in family for family in FAMILIES)
    return is_listed and (len(unit) > 1 or not unit.isalpha()) and unit != ""
