"""Arithmetic and padding that move into a layer."""
