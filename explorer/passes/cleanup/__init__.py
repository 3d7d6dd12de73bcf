"""Nodes that change nothing, repeat another, or are never read."""
