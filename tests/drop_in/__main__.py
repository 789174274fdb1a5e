"""Run the installed scikit-learn's tests of its MLP, bagging and AdaBoost on our classes."""

import os
import sys
from pathlib import Path

import pytest
import sklearn
from sklearn import ensemble, neural_network
from threadpoolctl import threadpool_limits

import fastcommittee

from .. import seeding
from .known import DIFFERENCES, PRIVATE, VERSION, WORDING
from .tally import Tally

ROOT = Path(sklearn.__file__).parent
FILES = [
    "neural_network/tests/test_mlp.py",
    "ensemble/tests/test_bagging.py",
    "ensemble/tests/test_weight_boosting.py",
]
FAMILIES = {"MLP": neural_network, "Bagging": ensemble, "AdaBoost": ensemble}


def swap_classes():
    """Put our classes where the test files are about to import them from."""
    for family, module in FAMILIES.items():
        for name in (f"{family}Classifier", f"{family}Regressor"):
            setattr(module, name, getattr(fastcommittee, name))


def main():
    print(f"scikit-learn {sklearn.__version__}; the lists are those of {VERSION}")
    os.environ["SKLEARN_SKIP_NETWORK_TESTS"] = "1"
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # they only slow the start
    swap_classes()
    tally = Tally(WORDING, PRIVATE, DIFFERENCES, sklearn.__version__ == VERSION)
    # Without our own configuration, which turns warnings into errors.
    options = ["-c", os.devnull, f"--rootdir={ROOT}", "-p", "no:cacheprovider"]
    options += ["-q", "--tb=short", "--disable-warnings", *sys.argv[1:]]
    files = [str(ROOT / name) for name in FILES]
    with threadpool_limits(1):  # on problems this small, more threads only spin
        status = pytest.main([*options, *files], plugins=[seeding, tally])
    is_sound = tally.report() and len(tally.outcomes) == len(FILES)
    return int(status) or int(not is_sound)


if __name__ == "__main__":
    sys.exit(main())
