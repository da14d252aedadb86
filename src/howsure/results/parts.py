"""Finding what only some analyses have, such as plots of their own."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal


def own_part(folder: Literal["plots", "derived"], analysis: str, name: str) -> Any:
    """`results.<folder>.<analysis>.<name>`, or None. Only that module is imported."""
    module = f"howsure.results.{folder}.{analysis}"
    if not analysis.isidentifier() or find_spec(module) is None:
        return None
    return getattr(import_module(module), name, None)
