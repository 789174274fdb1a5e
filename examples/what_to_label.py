"""Choosing the rows to label next: those on which the members disagree most."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from fastcommittee import AveragingClassifier, MLPClassifier

X, y = load_digits(return_X_y=True)
pool, X_test, labels, y_test = train_test_split(X / 16, y, random_state=0)
model = AveragingClassifier(
    MLPClassifier((32,), learning_rate_init=0.02), random_state=0
)

chosen = np.arange(50)
while len(chosen) < 150:
    doubt = model.fit(pool[chosen], labels[chosen]).disagreement(pool)
    doubt[chosen] = -1
    chosen = np.append(chosen, np.argsort(doubt)[-10:])

for how, rows in {"by disagreement": chosen, "at random": np.arange(150)}.items():
    accuracy = model.fit(pool[rows], labels[rows]).score(X_test, y_test)
    print(f"150 labels {how}: {accuracy:.1%} right")
