"""Give the API reference the docstrings that users see, with their shared parts filled."""

import inspect
from typing import Any

import griffe


class RuntimeDocstrings(griffe.Extension):
    """Replaces each docstring that has ``%(name)s`` slots by the imported object's."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Look at one class or function."""
        if obj.docstring is not None and "%(" in obj.docstring.value:
            obj.docstring.value = inspect.getdoc(griffe.dynamic_import(obj.path)) or ""
