"""The plain data that the view draws. `explorer.render.messages` has its types."""
