"""Rows, values and columns that are not what they seem, and clean ones that are."""

import io

import numpy as np
import pandas as pd
import pytest

from fastcommittee import CommitteeRegressor, TableEncoder


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "shop": rng.choice(["north", "south", "Average"], 60),
            "sales": rng.uniform(10, 90, 60).round(2),
            "staff": rng.integers(1, 5, 60),
            "rent": rng.uniform(100, 900, 60).round(),
        }
    )


def messages(X):
    with pytest.warns(UserWarning, match=".") as caught:
        TableEncoder().fit(X)
    return "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("row", "line", "what"),
    [
        (0, "-,EUR,people,EUR", "units"),
        (30, "shop,sales,staff,rent", "a repeated header"),
        (0, "---,---,---,---", "a line of dashes"),
        (60, "```", "a Markdown fence"),
        (7, ",,,", "an empty row"),
        (60, "Source: our own figures", "a title or a footnote"),
        (20, "North total,900,50,9000", "totals"),
    ],
)
def test_a_line_that_is_not_data_is_named(table, row, line, what):
    lines = table.to_csv(index=False).splitlines()
    lines.insert(row + 1, line)
    found = messages(pd.read_csv(io.StringIO("\n".join(lines))))
    assert any(
        f"row {row}" in one and f"like {what}" in one for one in found.split("\n")
    )


def test_a_fence_that_was_read_as_the_header(table):
    text = f"```csv\n{table.to_csv(index=False)}```"
    assert "Markdown fence" in messages(pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize(
    ("summary", "row", "n_addends"),
    [(np.sum, 60, 60), (np.mean, 60, 60), (np.sum, 0, 60), (np.sum, 12, 12)],
)
def test_totals_without_a_label(table, summary, row, n_addends):
    X = table.iloc[:, 1:].to_numpy()
    X = np.insert(X, row, summary(X[:n_addends], axis=0).round(2), axis=0)
    assert f"row {row} looks like totals" in messages(X)


def test_totals_in_a_later_table(table):
    X = table.iloc[:, 1:].to_numpy()
    with pytest.warns(UserWarning, match="row 60 looks like totals"):
        TableEncoder().fit(X).transform(np.vstack([X, X.sum(axis=0)]))


def test_rows_of_no_weight_are_counted_in_a_position(table):
    table.loc[60] = None
    model = CommitteeRegressor(2, cv=2, max_iter=1, random_state=0)
    with pytest.warns(UserWarning, match="row 60 looks like an empty row"):
        model.fit(table, np.arange(61), np.arange(61) > 4)


@pytest.mark.parametrize(
    ("low", "high", "code"),
    [
        (0, 40, -200),
        (600, 2000, -200),
        (-20, 40, -999),
        (0, 40, 9999),
        (18, 90, -1),
        (1, 6, 99),
    ],
)
def test_a_code_for_missing_values_is_named(rng, low, high, code):
    values = np.append(rng.integers(low, high, 180), [code] * 20)
    assert f"'c' has {code} in 20 of" in messages(pd.DataFrame({"c": values}))


def test_a_date_that_stands_for_none_is_named():
    days = [f"2024-03-{day}" for day in range(10, 30)] + ["9999-12-31"]
    assert "'c' has 9999-12-31" in messages(pd.DataFrame({"c": days}))


def test_columns_that_a_user_would_miss_are_named(table):
    ids = [f"C{i}" for i in range(60)]
    reviews = [f"the parcel came {i} days too late" for i in range(60)]
    assert "'review' holds free text" in messages(table.assign(review=reviews))
    found = messages(pd.DataFrame({"id": ids, "year": 2024}))
    assert "No column is left to learn from: 'id' (a new value" in found
    with pytest.warns(UserWarning, match="categorical_features are left out: 'id'"):
        TableEncoder(["id"]).fit(table.assign(id=ids))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(15, 1), (15, 3), (300, 2), (300, 8)])
def test_clean_tables_raise_no_alarm(rng, table, shape):
    for X in (
        table,
        rng.normal(size=shape).round(1),
        rng.poisson(1, shape),
        rng.integers(-1, 30, shape),
        rng.lognormal(0, 3, shape).round(),
        np.where(rng.random(shape) < 0.3, np.nan, rng.normal(size=shape)),
        2.0 ** np.arange(40)[:, np.newaxis] * np.ones(shape[1]),
    ):
        TableEncoder().fit(X).transform(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["adult", "sick", "spambase", "credit-g", "energy"])
def test_public_tables_raise_no_alarm(read_table, name):
    TableEncoder(n_bins=0).fit(read_table(name)[0])
