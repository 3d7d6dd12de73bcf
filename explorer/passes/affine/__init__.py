"""Runs of constant arithmetic that collapse into one another or into a norm."""
