"""Ops rewritten for a back end that lacks them."""
