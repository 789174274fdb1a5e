"""Single networks, averaging and bagging."""

from collections.abc import Iterator

import numpy as np

from fastcommittee import (
    AdaBoostClassifier,
    AveragingClassifier,
    BaggingClassifier,
    MLPClassifier,
    plot,
)
from fastcommittee.datasets import make_two_gaussians

from ..data import read_faces
from .lab import (
    Line,
    keep,
    letter_network,
    mean_and_range,
    panels,
    standard_split,
    timed_fit,
)


def two_gaussians() -> Iterator[Line]:
    """Haykin's ten 2-2-2 networks on 500 rows; 20 training sets, 32,000 test rows."""
    member = MLPClassifier.textbook(
        (2,), learning_rate_init=0.1, momentum=0.5, init_range=0.5
    )
    model, test = (
        AveragingClassifier(member, combine="sum"),
        make_two_gaussians(32_000, 99),
    )
    alone, summed, ax = [], [], panels()
    for seed in range(20):
        model.set_params(random_state=seed).fit(*make_two_gaussians(500, seed))
        alone.append(np.mean([one.score(*test) for one in model.estimators_]))
        summed.append(model.score(*test))
        if seed < 5:
            plot.committee_error(model, *test, ax=ax)
    ax.axhline(1 - 0.8151, color="black", linestyle="--")
    ax.set_title("Five training sets; dashes: the Bayes error")
    keep(ax, "two-gaussians")
    yield Line("Accuracy of a member", "79.37%", mean_and_range(alone, ".2%"))
    yield Line("Accuracy of the sum", "80.27%", mean_and_range(summed, ".2%"))


def identity() -> Iterator[Line]:
    """Mitchell's 8-3-8 network: rate 0.3, start in ±0.1, 5,000 epochs; 200 starts."""
    member = MLPClassifier.textbook((3,), momentum=0, init_range=0.1, max_iter=5000)
    starts = AveragingClassifier(member, 200, n_jobs=-1, random_state=0).fit(
        np.eye(8), range(8)
    )
    units = [one.activations(np.eye(8)) for one in starts.estimators_]
    n_learnt = sum(np.array_equal(outputs.round(), np.eye(8)) for _, outputs in units)
    codes = [
        hidden for hidden, _ in units if len(np.unique(hidden.round(), axis=0)) == 8
    ]
    ax = panels(height=2.2)
    ax.imshow(codes[0].T, "gray", vmin=0, vmax=1)
    for (row, unit), value in np.ndenumerate(codes[0]):
        ax.text(
            row,
            unit,
            f"{value:.2f}",
            ha="center",
            va="center",
            color="k" if value > 0.5 else "w",
        )
    ax.set(
        xlabel="the input that is on",
        ylabel="hidden unit",
        xticks=range(8),
        yticks=range(3),
    )
    keep(ax, "identity")
    yield Line("Starts that learn the identity", "learns it", f"{n_learnt} of 200")
    yield Line(
        "Starts with 8 distinct rounded codes", "a binary code", f"{len(codes)} of 200"
    )


def faces() -> Iterator[Line]:
    """Mitchell's face pose: 960-h-4, best of 100 epochs on the validation list; 8 seeds."""
    data = read_faces()
    X, y = data["images"].reshape(-1, 960) / 255, data["pose"]
    train, held, test = (data[f"all_{part}"] for part in ("train", "test1", "test2"))
    for h, published in {
        1: "",
        2: "",
        3: "90%, 5 minutes",
        30: "91-92%, an hour",
    }.items():
        model = MLPClassifier.textbook((h,), soft_targets=0.1, zero_first_layer=True)
        scores, seconds = [], []
        for seed in range(8):
            model.set_params(random_state=seed)
            seconds.append(
                timed_fit(model, X[train], y[train], X_val=X[held], y_val=y[held])
            )
            scores.append(model.score(X[test], y[test]))
        if h == 3:
            left, right = panels(2)
            plot.weight_images(model, (30, 32), ax=left).set_title(
                "The three hidden units"
            )
            keep(plot.learning_curves(model, ax=right), "faces")
        yield Line(
            f"Accuracy, h = {h}",
            published,
            f"{mean_and_range(scores)}, {np.mean(seconds):.2f} s",
        )


def letter() -> Iterator[Line]:
    """Opitz and Maclin's 25 networks 16-40-26 on letter; bagging over 8 seeds."""
    X, y, *test = standard_split("letter")
    bag, errors, seconds = BaggingClassifier(letter_network(), 25, n_jobs=-1), [], []
    for seed in range(8):
        seconds.append(timed_fit(bag.set_params(random_state=seed), X, y))
        alone = np.mean(
            bag.classes_[bag.predict_members(test[0]).argmax(axis=2)] != test[1]
        )
        errors.append(
            [
                alone,
                *(
                    1 - bag.set_params(combine=way).score(*test)
                    for way in ("mean", "sum")
                ),
            ]
        )
    alone, averaged, summed = np.transpose(errors)
    yield Line("Error of a bagged member", "18.0% alone", mean_and_range(alone))
    yield Line(
        'Bagged, `combine="sum"`',
        "",
        f"{mean_and_range(summed)}, {np.mean(seconds):.1f} s",
    )
    yield Line('Bagged, `combine="mean"`', "", mean_and_range(averaged))
    boosted = AdaBoostClassifier(
        letter_network(), n_estimators=25, algorithm="M1", random_state=0
    )
    taken = timed_fit(boosted, X, y)
    yield Line(
        "Boosted by M1, seed 0",
        "4.6%",
        f"{1 - boosted.score(*test):.2%}, {taken:.1f} s",
    )
    ax = plot.committee_error(bag, *test, label="bagged", ax=panels())
    plot.committee_error(boosted, *test, label="boosted", ax=ax).set(
        ylim=0, title="Letter: test error"
    )
    keep(ax, "letter")
