"""The table of expert families. The first of a distribution has its default link."""

from .base import ExpertFamily
from .binomial import Binomial
from .gamma import Gamma, InverseLinkGamma
from .gaussian import Gaussian
from .numbers import NumberFamily
from .poisson import Poisson
from .softmax import Softmax

FAMILIES: dict[str, ExpertFamily] = {
    family.name: family
    for family in [
        Gaussian(),
        Poisson(),
        Gamma(),
        InverseLinkGamma(),
        Binomial(),
        Softmax(),
    ]
}
NUMBER_FAMILIES = {
    name: one for name, one in FAMILIES.items() if isinstance(one, NumberFamily)
}
# What the regressor's ``family`` and ``link`` may be.
DISTRIBUTIONS = list(
    dict.fromkeys(one.distribution for one in NUMBER_FAMILIES.values())
)
LINKS = list(dict.fromkeys(one.link for one in NUMBER_FAMILIES.values()))


def number_family(distribution: str, link: str) -> NumberFamily:
    """Return the family that a regressor's parameters ask for."""
    links = {
        one.link: one
        for one in NUMBER_FAMILIES.values()
        if one.distribution == distribution
    }
    if link != "auto" and link not in links:
        raise ValueError(
            f"family={distribution!r} takes the link {' or '.join(map(repr, links))}, "
            f"not link={link!r}."
        )
    return links.get(link) or next(iter(links.values()))


__all__ = [
    "DISTRIBUTIONS",
    "FAMILIES",
    "LINKS",
    "NUMBER_FAMILIES",
    "ExpertFamily",
    "NumberFamily",
    "number_family",
]
