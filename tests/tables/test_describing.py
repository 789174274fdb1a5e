"""What the encoder says of each column."""

from pathlib import Path

import pandas as pd
import pytest

import fastcommittee as fc
from fastcommittee._tables.encoder import encoding_of

COLUMNS = {
    "price": (
        ["1,5 €", "2 €", "7 €", "?"] * 25,
        "number",
        "numbers in '€', decimal comma, 25% missing",
    ),
    "day": (["25/03/2024", "26/03/2024"] * 50, "time", "times as %d/%m/%Y"),
    "colour": (
        ["red", "blue"] * 48 + [None, None, "pink", "mauve"],
        "category",
        "5 levels, 2 of them rare and pooled, missing values are a level",
    ),
    "ticket": (
        [f"T{i}" for i in range(90)] + ["free"] * 10,
        "category",
        "a new value on nearly every row, so only values on many rows are used (1)",
    ),
    "id": ([f"C{i}" for i in range(100)], "unused", "a new value on nearly every row"),
    "blank": ([None] * 100, "unused", "empty"),
    "dashes": (["-"] * 100, "unused", "empty"),
    "year": ([2024] * 100, "unused", "constant"),
    "shop": (["north"] * 100, "unused", "constant"),
}


def test_each_column_is_described_and_the_description_is_stored(tmp_path):
    table = pd.DataFrame({name: values for name, (values, *_) in COLUMNS.items()})
    fc.save(fc.TableEncoder().fit(table), tmp_path / "encoder.fcm")
    assert encoding_of(fc.load(tmp_path / "encoder.fcm")).schema.describe() == [
        (name, kind, detail) for name, (_, kind, detail) in COLUMNS.items()
    ]


@pytest.mark.parametrize("name", ["TableEncoder", "CommitteeRegressor"])
def test_a_model_of_the_first_format_is_described(name):
    model = fc.load(Path(__file__).parents[1] / "fixtures" / "v1" / f"{name}.fcm")
    encoder = getattr(model, "encoder_", model)
    described = encoding_of(encoder).schema.describe()
    assert [column.kind for column in described] == encoder.kinds_
    assert all(column.detail for column in described)
