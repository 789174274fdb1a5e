"""Write the stored models of a new format version: ``python -m pytest`` opens them all.

Run it once for each version, with ``PYTHONPATH=. python tests/make_fixtures.py``. It never
replaces a file, since the old ones are what shows that old models still open. Use the
oldest NumPy that we support, whose pickles the later ones can read but not the reverse.
"""

import pickle
from pathlib import Path

import numpy as np
from zoo import STORABLE, answers, fitted

import fastcommittee as fc
from fastcommittee._storage.migrations import FORMAT_VERSION

if __name__ == "__main__":
    folder = Path(__file__).parent / "fixtures" / f"v{FORMAT_VERSION}"
    folder.mkdir()
    models = {name: fitted(name) for name in STORABLE}
    for name, model in models.items():
        fc.save(model, folder / f"{name}.fcm")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
    np.savez(
        folder / "answers.npz", **{name: answers(one) for name, one in models.items()}
    )
