"""The account of a fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from zoo import examples

import fastcommittee as fc

ODD_NAME = "<script>$x$\x1b[2J\n"


@pytest.fixture
def model(rng):
    X = pd.DataFrame({ODD_NAME: rng.normal(size=100), "town": ["Ely", "<b>"] * 50})
    X = pd.concat([X, X[:40]]).assign(id=[f"r{i}" for i in range(140)], empty=np.nan)
    weights = np.where(np.isin(np.arange(140), [50, 51]), 0, 1)
    model = fc.CommitteeRegressor(3, cv=3, max_iter=20, random_state=0)
    with pytest.warns(
        UserWarning, match=r"'<script>\$x\$\\x1b\[2J\\n' gives the target"
    ):
        return model.fit(X, X[ODD_NAME], weights)


def test_it_tells_of_columns_rows_and_members(model):
    summary = model.summary()
    assert [column.kind for column in summary.columns] == model.encoder_.kinds_
    assert [family.name for family in summary.families] == [
        "networks",
        "trees",
        "linear",
    ]
    for name, n_members, score, share, seconds in summary.families:
        assert n_members == len(model.families_.get(name, []))
        assert share == pytest.approx(model.family_weights_.get(name, 0))
        assert 0.5 < score < 1
        assert seconds > 0
    for words in [
        "140 rows and 4 columns, of which 2 are left out",
        "2 rows have weight 0",
        "40 rows are copies of an earlier one, and stay",
        *(column.detail for column in summary.columns),
    ]:
        assert words in str(summary)


def test_the_users_text_stays_text(model):
    text, page = str(model.summary()), model.summary()._repr_html_()
    assert "\x1b" not in text + page
    assert repr(ODD_NAME) in text
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page


def test_it_needs_a_fit():
    with pytest.raises(NotFittedError):
        fc.CommitteeClassifier().summary()


def test_a_model_of_format_1_tells_what_it_knows():
    model = fc.load(Path(__file__).parents[1] / "fixtures/v1/CommitteeClassifier.fcm")
    assert (len(model.summary().columns), model.summary().n_copies) == (6, None)
    assert "networks" in str(model.summary())
    with pytest.raises(ValueError, match="Fit it again"):
        model.predict_set(examples(model)[0])


def test_scores_are_named_and_stand_beside_a_constants(rng):
    X = rng.normal(size=(500, 2))
    y = np.where(X[:, 1] + rng.normal(size=500) > 1.6, "<yes>", "no")
    model = fc.CommitteeClassifier(cv=2, max_iter=5, scoring="roc_auc", random_state=0)
    summary = model.fit(X, y).summary()
    scores = {name: figures for name, *figures in summary.scores}
    assert summary.scores[0] == ("roc_auc", model.oof_score_, 0.5)
    assert scores["accuracy"] == [model.oof_scores_["accuracy"], np.mean(y == "no")]
    (line,) = (one for one in str(summary).splitlines() if one.startswith("log loss"))
    assert line.split()[2:5] == [
        *(f"{-one:.4g}" for one in scores["neg_log_loss"]),
        "lower",
    ]
    assert "<yes>" not in summary._repr_html_()


def test_a_wide_table_shows_its_most_important_columns_first(rng):
    X = pd.DataFrame(rng.normal(size=(300, 90))).add_prefix("c")
    X.iloc[:, :30] = 1
    model = fc.CommitteeRegressor(
        families=["trees"], cv=2, effort="fast", random_state=0
    )
    summary = model.fit(X, 2 * X["c77"] + X["c40"] + rng.normal(size=300) / 3).summary()
    names = [line.split()[0] for line in str(summary).split("\n\n")[2].splitlines()]
    assert names[:3] == ["column", "c77", "c40"]
    assert len(names) == 33
    assert "... 40 more\n" in str(summary)
    assert "... 20 more unused" in str(summary)
    assert [column.name for column in summary.columns] == list(X)


def test_a_notebook_shows_the_summary_once_there_is_one(model):
    page = model.summary()._repr_html_()
    assert model._repr_html_() == model._repr_mimebundle_()["text/html"] == page
    assert "sk-estimator" in fc.CommitteeRegressor()._repr_mimebundle_()["text/html"]
    with config_context(display="text"):
        assert not hasattr(model, "_repr_html_")
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}
