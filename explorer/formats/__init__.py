"""Files to graphs and back, losing nothing."""

from explorer.formats.dispatch import read, write

__all__ = ["read", "write"]
