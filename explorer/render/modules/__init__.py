"""The graph grouped by the modules of the source model.

A `Hierarchy` knows the module of each op at any step, `parts` arranges the ops at the cursor in a tree that can be
drawn, and `scenes` draws the open parts of that tree.
"""
