"""Published results. These skip without the data folder."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from fastcommittee import BaggingClassifier, MLPClassifier


def test_25_bagged_networks_on_letter(read_table):
    X, y = read_table("letter")
    X = StandardScaler().fit(X[:16000]).transform(X)
    member = MLPClassifier.textbook(
        (40,), learning_rate_init=0.15, momentum=0.9, init_range=0.5, max_iter=30
    )
    bag = BaggingClassifier(member, 25, combine="sum", n_jobs=2)
    # One seed's error varies by about 0.4 points.
    scores = [
        bag.set_params(random_state=seed)
        .fit(X[:16000], y[:16000])
        .score(X[16000:], y[16000:])
        for seed in range(4)
    ]
    assert 1 - np.mean(scores) <= 0.115


def test_three_hidden_units_tell_the_pose_of_a_face(data_folder):
    with np.load(data_folder / "faces.npz") as faces:
        X, y = faces["images"].reshape(-1, 960) / 255, faces["pose"]
        train, held, test = (
            faces[f"all_{part}"] for part in ("train", "test1", "test2")
        )
    model = MLPClassifier.textbook((3,), soft_targets=0.1, zero_first_layer=True)
    scores = [
        model.set_params(random_state=seed)
        .fit(X[train], y[train], X_val=X[held], y_val=y[held])
        .score(X[test], y[test])
        for seed in range(8)
    ]
    assert np.mean(scores) >= 0.9
