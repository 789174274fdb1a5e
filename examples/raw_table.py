"""A raw table in, predictions with intervals out: no scaling, encoding or tuning."""

import numpy as np
import pandas as pd

from fastcommittee import CommitteeRegressor

rng = np.random.default_rng(0)
flats = pd.DataFrame(
    {
        "listing": [f"L-{i}" for i in range(3000)],
        "district": rng.choice(["harbour", "old town", "suburb"], 3000),
        "area": rng.lognormal(4.2, 0.4, 3000),
        "built": pd.to_datetime(rng.integers(0, 18_000, 3000), unit="D"),
    }
)
rate = flats["district"].map({"harbour": 5200, "old town": 6100, "suburb": 3400})
price = flats["area"] * rate * rng.lognormal(0, 0.1, 3000)
flats.loc[::20, "district"] = None

model = CommitteeRegressor(random_state=0).fit(flats[:1000], price[:1000])
low, high = model.predict_interval(flats[1000:], coverage=0.9)
inside = price[1000:].between(low, high).mean()
print(
    f"R² {model.score(flats[1000:], price[1000:]):.2f}; {inside:.0%} inside the 90% interval"
)
print(f"Its width runs from {(high - low).min():,.0f} to {(high - low).max():,.0f}")
