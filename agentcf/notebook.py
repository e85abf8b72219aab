"""How a value shows as HTML in a notebook, though the code that draws it lives on a higher floor."""

from collections.abc import Callable
from typing import Any

renderer: Callable[[Any], str] = repr
"""`agentcf/__init__.py` sets the real one, and Python runs that before any module of the package."""


class ShownAsHtml:
    def _repr_html_(self) -> str:
        """The method that Jupyter, Colab, VS Code and marimo look for."""
        return renderer(self)
