"""The view, and its three hosts: a notebook, a Panel app and a report."""
