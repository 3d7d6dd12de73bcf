"""Transposes and reshapes that cancel or merge."""
