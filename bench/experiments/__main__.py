"""Print our results beside the published ones, and draw them into docs/pictures.

``python -m bench.experiments [NAME ...]``. The searches run only if they are named.
"""

import argparse
import warnings

from sklearn.exceptions import ConvergenceWarning

from ..data import MissingDataError
from . import boosting, mixtures, networks, uncertainty

USUAL = [
    networks.two_gaussians,
    networks.identity,
    networks.faces,
    networks.letter,
    boosting.records,
    boosting.letter_m2,
    boosting.margins,
    boosting.stumps,
    mixtures.vowels,
    mixtures.likelihoods,
    mixtures.robot_arm,
    uncertainty.deep_ensembles,
]
SEARCHES = [boosting.search, boosting.letter_search]
KNOWN = {experiment.__name__: experiment for experiment in USUAL + SEARCHES}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=", ".join(KNOWN))
names = parser.parse_args().names
if unknown := set(names) - set(KNOWN):
    parser.error(f"no such experiment: {', '.join(sorted(unknown))}")

warnings.simplefilter("ignore", ConvergenceWarning)  # the set-ups fix the epochs
for experiment in [KNOWN[name] for name in names] or USUAL:
    print(f"\n## {experiment.__name__}\n\n{experiment.__doc__}\n")
    try:
        lines = list(experiment())
    except MissingDataError as error:
        print(f"Skipped: {error}")
        continue
    print("| | Published | Ours |\n|---|---|---|")
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
