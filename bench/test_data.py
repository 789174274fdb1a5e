"""The loaders' fallback, against a stand-in for OpenML."""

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
