"""Finding regimes with a hierarchical mixture of experts."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from fastcommittee import MixtureOfExpertsRegressor

rng = np.random.default_rng(0)
heat, load = rng.uniform(-10, 35, 2000), rng.uniform(0, 1, 2000)
regime = 2 * (heat > 15) + (load > np.where(heat > 15, 0.3, 0.7))
power = np.choose(
    regime, [40 - 2 * heat, 90 - 3 * heat, 5 + heat, 3 * heat + 60 * load]
) + rng.normal(0, 2, 2000)

X = np.column_stack([heat, load])
model = MixtureOfExpertsRegressor((2, 2), random_state=0).fit(X, power)
print(model.export_text(feature_names=["heat", "load"], digits=3))
print(
    f"Agreement with the true regimes: {adjusted_rand_score(regime, model.apply(X)):.2f}"
)
