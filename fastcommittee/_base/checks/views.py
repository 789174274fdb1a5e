"""Arrow's views of text, which Arrow cannot take rows of and pandas cannot convert."""

from typing import TypeVar, cast

from narwhals import dependencies

Given = TypeVar("Given")


def without_views(X: Given) -> Given:
    """Return a frame with such columns as plain text, and anything else as it is."""
    if (arrow := dependencies.get_pyarrow()) is None:
        return X
    text = arrow.large_string()
    if isinstance(X, arrow.Table) and any(map(_is_view, X.schema.types)):
        fields = [
            one.with_type(text) if _is_view(one.type) else one for one in X.schema
        ]
        return X.cast(arrow.schema(fields, X.schema.metadata))
    if dependencies.is_pandas_dataframe(X) and any(map(_is_view, set(X.dtypes))):
        plain = X.copy(deep=False)
        for place, dtype in enumerate(X.dtypes):
            if _is_view(dtype):
                views = X.iloc[:, place].array
                plain.isetitem(place, type(views)(arrow.array(views).cast(text)))
        return cast(Given, plain)
    return X


def _is_view(dtype: object) -> bool:
    return str(dtype) in ("string_view", "string_view[pyarrow]")
