"""Rewrite Explorer: a debugger and a classroom for neural-network graph optimisation."""
