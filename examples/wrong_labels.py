"""Finding wrong labels: AdaBoost piles its weight on the rows that it cannot fit."""

import numpy as np
from sklearn.datasets import load_breast_cancer

from fastcommittee import AdaBoostClassifier

X, y = load_breast_cancer(return_X_y=True)
flipped = np.random.default_rng(0).choice(len(y), 25, replace=False)
y[flipped] = 1 - y[flipped]

model = AdaBoostClassifier(n_estimators=100, learning_rate=0.3).fit(X, y)
suspects = np.argsort(model.sample_weights_)[-25:]
print(
    f"{np.isin(suspects, flipped).sum()} of the 25 heaviest rows have a flipped label"
)
