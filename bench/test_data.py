"""The loaders' fallback, against a stand-in for OpenML."""

from pathlib import Path

import pandas as pd
import pytest

from . import data


def test_a_missing_table_is_fetched_or_named(tmp_path, monkeypatch):
    def fetch(data_id, **_):
        if data_id != data.OPENML_IDS["abalone"]:
            raise OSError("no route")
        return pd.DataFrame({"sex": pd.Categorical(["M"])}), pd.Series(
            ["15"], dtype="category"
        )

    monkeypatch.setenv("FASTCOMMITTEE_DATA", str(tmp_path))
    monkeypatch.setattr(data, "fetch_openml", fetch)
    X, y = data.read_table("abalone")
    assert (X["sex"].dtype, y.tolist()) == (object, [15.0])
    for name, cause in {"letter": "OpenML failed", "mcycle": "docs/data.md"}.items():
        with pytest.raises(data.MissingDataError, match=cause):
            data.read_table(name)


def test_the_manual_gives_the_ids_that_are_fetched():
    page = (Path(__file__).parents[1] / "docs" / "data.md").read_text("utf-8")
    rows = [line.split("|") for line in page.splitlines() if line.startswith("|")]
    listed = {row[1].strip(): row[-2].strip() for row in rows}
    ids = {name: int(text) for name, text in listed.items() if text.isdecimal()}
    assert ids == data.OPENML_IDS
