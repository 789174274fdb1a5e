"""The table of expert families. The first of a distribution has its default link."""

from .base import Family
from .binomial import Binomial
from .gamma import Gamma, InverseLinkGamma
from .gaussian import Gaussian
from .numbers import NumberFamily
from .poisson import Poisson
from .softmax import Softmax

FAMILIES: dict[str, Family] = {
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
NUMBER_FAMILIES = [one for one in FAMILIES.values() if isinstance(one, NumberFamily)]


def number_family(distribution: str, link: str) -> NumberFamily:
    """Return the family that a regressor's parameters ask for."""
    links = {
        one.link: one for one in NUMBER_FAMILIES if one.distribution == distribution
    }
    if link != "auto" and link not in links:
        raise ValueError(
            f"family={distribution!r} takes the link {' or '.join(map(repr, links))}, "
            f"not link={link!r}."
        )
    return links.get(link) or next(iter(links.values()))


__all__ = ["FAMILIES", "NUMBER_FAMILIES", "Family", "NumberFamily", "number_family"]
