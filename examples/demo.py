"""Train a committee on scikit-learn's digits, beside one network."""

import time

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from fastcommittee import BaggingClassifier, MLPClassifier, kernels

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(
    X / 16, y, test_size=0.5, stratify=y, random_state=0
)
network = MLPClassifier.textbook((12,), max_iter=300, random_state=0)
committee = BaggingClassifier(network, 32, n_jobs=-1, random_state=0, verbose=1)

print(f"Handwritten digits, 64-12-10 networks, {kernels.active_isa()} kernels")
for name, model in {"one network": network, "32 bagged networks": committee}.items():
    start = time.perf_counter()
    model.fit(X_train, y_train)
    seconds = time.perf_counter() - start
    print(f"{name:>18}: {model.score(X_test, y_test):.1%} right, {seconds:.2f} s")
