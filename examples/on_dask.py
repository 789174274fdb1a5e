"""Training a committee on a Dask cluster, here one of local processes."""

import numpy as np
from distributed import Client
from joblib import parallel_config

from fastcommittee import BaggingClassifier, MLPClassifier
from fastcommittee.datasets import make_two_gaussians

if __name__ == "__main__":
    X, y = make_two_gaussians(5000, random_state=0)
    model = BaggingClassifier(MLPClassifier((16,)), 8, random_state=0)
    local = model.fit(X, y).predict_proba(X)

    client = Client(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with client, parallel_config("dask"):
        model.fit(X, y)
    print("The same bits as here:", np.array_equal(model.predict_proba(X), local))
