"""Diagrams, text and the plain data that views show."""
