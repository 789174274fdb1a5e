"""Standard errors against references, peers and simulation; and when to doubt them."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from mixture_samples import FAMILIES, draw
from numpy.testing import assert_allclose
from scipy import special, stats

from fastcommittee import MixtureOfExpertsClassifier as Classifier
from fastcommittee import MixtureOfExpertsRegressor as Regressor

FREE = {"alpha": 0, "gate_alpha": 0, "random_state": 0}
COLUMNS = [
    "part",
    "expert",
    "term",
    "estimate",
    "std_error",
    "z",
    "p_value",
    "low",
    "high",
]
REFERENCES = [
    "patent_gate",
    "patent_constant",
    "betablocker_varying",
    "betablocker_shared",
    "npreg",
    "npreg_grouped",
    "npreg_poisson",
    "faithful_gamma",
    "insurance_offset",
]


def reference_fit(folder, case):
    """Return the fitted model and its rows."""
    lists = {
        f"{one}_features": case[f"{one}_columns"]
        for one in ("expert", "shared", "gate")
    }
    singles = {f"{one}_feature": case[one] for one in ("offset", "trials", "group")}
    family = {"family": case["family"].lower(), "link": case["link"]}
    model = Regressor(case["k"], n_init=8, **family, **lists, **singles, **FREE)
    table = pd.read_csv(folder / case["file"])
    X, y = table.drop(columns=case["target"]), table[case["target"]]
    return model.fit(X, y), X, y


def reference_value(values, row):
    term = "(Intercept)" if row.term == "intercept" else row.term
    if row.part == "shared":
        return values["shared"][term]
    return values["gate" if row.part == "gate" else "experts"][row.expert][term]


@pytest.mark.parametrize("name", REFERENCES)
def test_flexmix_references(data_folder, name):
    folder = data_folder / "mixtures"
    case = json.loads((folder / "flexmix.json").read_text())[name]
    model, X, y = reference_fit(folder, case)
    assert model.log_likelihood(X, y).sum() == pytest.approx(case["loglik"], abs=1e-3)
    assert model.n_parameters_ == case["n_parameters"]
    assert_allclose(
        [model.bic(X, y), model.icl(X, y)], [case["bic"], case["icl"]], atol=0.02
    )
    # Number the experts as the reference does, since the gates are against the first.
    theirs = [expert["(Intercept)"] for expert in case["coefficients"]["experts"]]
    order = np.abs(np.subtract.outer(theirs, model.intercept_)).argmin(axis=1)
    model._model_ = replace(
        model._model_, mixture=model._model_.mixture._rearranged(lambda _: order)
    )
    summary = model.summary(X, y)
    assert (summary.warnings, len(summary.headings)) == ([], case["n_parameters"])
    for row in summary.to_frame().itertuples():
        error = reference_value(case["standard_errors"], row)
        expected = reference_value(case["coefficients"], row)
        assert row.estimate == pytest.approx(expected, abs=0.02 * error)
        assert row.std_error == pytest.approx(error, rel=0.005)


@pytest.mark.filterwarnings("ignore:The InversePower link")
@pytest.mark.parametrize("name", FAMILIES)
def test_one_expert_is_the_glm_of_statsmodels(rng, name):
    sm = pytest.importorskip("statsmodels.api")
    X, y, *_ = sample = draw(rng, name, n_experts=1, full=True)
    X["x"], X["trials"] = 1e4 * X["x"] + 2e5, X.get("trials", 0) + 1
    weights = rng.integers(1, 4, 400)
    model = sample.model(1).fit(X, y, weights)
    summary = model.summary(X, y, weights)
    frame = summary.to_frame().query("part != 'dispersion'")
    family, scale = {
        "gaussian": lambda: (sm.families.Gaussian(), model.std_[0] ** 2),
        "poisson": lambda: (sm.families.Poisson(), 1.0),
        "gamma": lambda: (
            sm.families.Gamma(sm.families.links.Log()),
            1 / model.dispersion_[0],
        ),
        "gamma_inverse": lambda: (sm.families.Gamma(), 1 / model.dispersion_[0]),
        "binomial": lambda: (sm.families.Binomial(), 1.0),
    }[name]()
    y = np.column_stack([y, X["trials"] - y]) if name == "binomial" else y
    glm = sm.GLM(
        y, sm.add_constant(X[["x", "s"]]), family, X["offset"], freq_weights=weights
    )
    peer = glm.fit(scale=float(scale), tol=1e-12)
    assert_allclose(frame["estimate"], peer.params, rtol=1e-6)
    assert summary.log_likelihood == pytest.approx(glm.loglike(peer.params, scale))
    observed = np.linalg.inv(-glm.hessian(peer.params, scale, observed=True))
    assert_allclose(frame["std_error"], np.sqrt(observed.diagonal()), rtol=1e-5)
    if name != "gamma":  # under whose link the expected information is another
        assert_allclose(frame[["low", "high"]], peer.conf_int(), rtol=1e-5)
        assert_allclose(frame["p_value"], peer.pvalues, rtol=1e-3, atol=1e-100)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_softmax_expert_is_a_multinomial_logit(rng, n_classes):
    sm = pytest.importorskip("statsmodels.api")
    X = rng.normal(5, [1, 30, 1], (400, 3))
    y = X / X.std(axis=0) - X.mean(axis=0) / X.std(axis=0) + rng.gumbel(size=X.shape)
    y = y[:, :n_classes].argmax(axis=1)
    frame = Classifier(1, **FREE).fit(X, y).summary(X, y).to_frame()
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False)
    assert_allclose(frame["estimate"], peer.params.T.ravel(), rtol=1e-6)
    assert_allclose(frame["std_error"], peer.bse.T.ravel(), rtol=1e-6)
    assert list(frame) == COLUMNS + ["output"] * (n_classes > 2)


def test_one_gaussian_expert_by_hand(rng):
    X = rng.normal(1e6, [1, 1e3], (50, 2))
    y = rng.normal(X - 1e6, [0.1, 50])
    summary = Regressor(1, **FREE).fit(X, y).summary(X, y, coverage=0.8)
    inverse = np.linalg.pinv(np.column_stack([np.ones(50), X]), rcond=1e-15)
    for k, (_, frame) in enumerate(summary.to_frame().groupby("output")):
        coef = inverse @ y[:, k]
        std = np.std(y[:, k] - X @ coef[1:])
        errors = np.r_[std * np.linalg.norm(inverse, axis=1), 0.1]
        assert_allclose(frame["estimate"], [*coef, np.log(std)], rtol=1e-5)
        assert_allclose(frame["std_error"], errors, rtol=1e-5)
        assert_allclose(
            frame["high"] - frame["estimate"], stats.norm.ppf(0.9) * errors, 1e-5
        )
    assert_allclose(np.sqrt(summary.covariance.diagonal()), summary.table["std_error"])


@pytest.mark.parametrize("full", [False, True])
def test_intervals_cover_the_truth(rng, full):
    is_inside = []
    for name in list(FAMILIES) * 16:
        X, y, _, experts, truth = sample = draw(rng, name, full=full)
        table = sample.model().fit(X, y, init_posteriors=experts).summary(X, y).table
        is_inside += list((table["low"] < truth) & (truth < table["high"]))
    assert 0.92 < np.mean(is_inside) < 0.98


def test_a_tree_with_tied_variances(rng):
    X, y, *_ = sample = draw(rng, "gaussian", 800, 4, full=True)
    model = sample.fit((2, 2), tied_variance=True)
    summary = model.summary(X, y)
    frame = summary.to_frame()
    assert list(frame) == COLUMNS
    assert len(frame) == model.n_parameters_
    odds = np.diff(model.gate_coef_.reshape(3, 2)).ravel()
    assert_allclose(frame.query("part == 'gate' and term == 'z'")["estimate"], odds)
    (tied,) = frame.query("part == 'dispersion'").itertuples()
    assert tied.expert is pd.NA
    assert tied.std_error == pytest.approx(1 / np.sqrt(2 * 800), rel=0.02)
    assert "Gate: log-odds of experts 2-3 against experts 0-1" in str(summary)
    assert_allclose(summary.shares, model.posterior_proba(X, y).mean(axis=0))


def doubts(model, X, y):
    summary = model.summary(X, y)
    text = " ".join(str(summary).split())
    assert all(one in text for one in summary.warnings)
    return " ".join(summary.to_frame().attrs["warnings"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"alpha": 0.001, "gate_alpha": 0.01}, None),
        ({"alpha": 300}, "penalty"),
        ({"gate_alpha": 10}, "penalty"),
        ({"max_iter": 2}, "did not converge"),
        ({"gating": "stochastic"}, "Stochastic"),
        ({"min_std": 0.5}, "min_std"),
    ],
)
def test_a_fit_that_is_no_maximum_is_flagged(rng, options, expected):
    sample = draw(rng, "gaussian")
    found = doubts(sample.fit(**options), sample.X, sample.y)
    assert expected in found if expected else found == ""


def test_other_rows_are_flagged(rng):
    model, other = draw(rng, "poisson").fit(), draw(rng, "poisson")
    assert "rows and weights of the fit" in doubts(model, other.X, other.y)


@pytest.mark.parametrize(
    "role", ["expert_features", "shared_features", "gate_features"]
)
def test_a_sum_of_columns_is_not_counted_and_has_no_error(rng, role):
    X, y, *_ = sample = draw(rng, "poisson")
    X["a"], X["b"] = rng.normal(5, 1, (2, 400))
    X["sum"], kept = X["a"] + X["b"], sample.options.get(role, [])
    plain = sample.fit(**{role: [*kept, "a", "b"]})
    with pytest.warns(UserWarning, match="before them: 'sum'\\."):
        model = sample.fit(**{role: [*kept, "a", "b", "sum"]})
    assert model.n_parameters_ == plain.n_parameters_
    assert model.bic(X, y) == pytest.approx(plain.bic(X, y), abs=1e-3)
    assert "singular" in doubts(model, X, y)
    found, expected = (one.summary(X, y).to_frame() for one in (model, plain))
    assert found["std_error"].isna().equals(found["term"].isin(["a", "b", "sum"]))
    expected = expected[~expected["term"].isin(["a", "b"])]
    assert_allclose(found["std_error"].dropna(), expected["std_error"], rtol=1e-2)


def test_equal_experts_are_singular(rng):
    X, y, *_ = sample = draw(rng, "poisson", n_experts=1)
    model = sample.model().fit(X, y, init_posteriors=np.ones((400, 2)))
    assert "singular" in doubts(model, X, y)
    assert (
        model.summary(X, y).to_frame().query("part == 'gate'")["std_error"].isna().all()
    )


def test_a_small_expert_is_flagged(rng):
    X, y, *_ = sample = draw(rng, "gaussian", n_experts=1)
    y[:7] += 5
    assert "only 7.0 rows' worth" in doubts(sample.fit(gate="constant"), X, y)


@pytest.mark.parametrize("penalty", [0, 0.01])
def test_a_separating_gate_is_flagged(rng, penalty):
    X = rng.uniform(-1, 1, (300, 1))
    y = rng.normal(np.sign(X[:, 0]), 0.1)
    model = Regressor(2, gate_alpha=penalty, n_init=1, random_state=0).fit(X, y)
    assert "nearly separates" in doubts(model, X, y)


def test_a_level_without_successes_is_flagged(rng):
    X = np.column_stack([rng.standard_normal(200), np.arange(200) < 20])
    y = (rng.random(200) < special.expit(X[:, 0])) * (1 - X[:, 1])
    model = Regressor(1, family="binomial", **FREE).fit(X, y)
    assert "separation" in doubts(model, X, y)


def test_names_stay_text(rng):
    X, y = pd.DataFrame({"<b>$a$\x1b[2J": rng.random(50)}), rng.random(50)
    summary = Regressor(1).fit(X, y).summary(X, y)
    assert "\x1b" not in str(summary)
    assert "<b>" not in summary._repr_html_()
    assert "&lt;b&gt;$a$" in summary._repr_html_()


def test_what_has_no_summary(rng):
    X, y = rng.random((30, 1)), rng.random(30)
    with pytest.raises(ValueError, match="linear experts"):
        Regressor(1, expert_hidden_layer_sizes=2, max_iter=1).fit(X, y).summary(X, y)
    with pytest.raises(ValueError, match="one class"):
        Classifier(1).fit(X, y > 2).summary(X, y > 2)
    X = rng.random((30, 2600))
    with pytest.raises(ValueError, match="at most 2,500"):
        Regressor(1, max_iter=1).fit(X, y).summary(X, y)
