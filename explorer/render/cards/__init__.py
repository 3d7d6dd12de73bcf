"""Results as HTML that needs no script: on their own in a notebook, and inside the view."""
