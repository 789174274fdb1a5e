"""Arrow's views of text, which Arrow cannot take rows of and pandas cannot convert."""

from typing import TypeVar

import narwhals.stable.v2 as nw

Given = TypeVar("Given")


def without_views(X: Given) -> Given:
    """Return a frame with such columns as plain text, and anything else as it is."""
    if nw.dependencies.is_pyarrow_table(X):
        types = X.schema.types
    elif nw.dependencies.is_pandas_dataframe(X):
        types = X.dtypes.tolist()
    else:
        return X
    views = {own for own in set(types) if str(own).startswith("string_view")}
    if not views:
        return X
    frame = nw.from_native(X, eager_only=True)
    texts = [
        column.cast(nw.String)
        for column, own in zip(frame.iter_columns(), types, strict=True)
        if own in views
    ]
    return frame.with_columns(texts).to_native()
