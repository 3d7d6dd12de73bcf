"""The plain data that the view draws."""

from typing import Any

Data = dict[str, Any]
"""An object as JSON has them. Markup in it was built by `explorer.render`, and all other strings are text."""
