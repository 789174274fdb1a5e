"""Moving from scikit-learn: change the import and keep the code."""

import time

import sklearn.ensemble
import sklearn.neural_network
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcommittee

X, y = load_digits(return_X_y=True)
for Bagging, MLP in [
    (sklearn.ensemble.BaggingClassifier, sklearn.neural_network.MLPClassifier),
    (fastcommittee.BaggingClassifier, fastcommittee.MLPClassifier),
]:
    member = MLP((32,), learning_rate_init=0.01)
    model = make_pipeline(StandardScaler(), Bagging(member, 8, random_state=0))
    start = time.perf_counter()
    accuracy = model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    library = MLP.__module__.split(".")[0]
    print(f"{library}: {accuracy:.1%} right in {time.perf_counter() - start:.2f} s")
