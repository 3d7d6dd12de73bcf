"""Questions about a timeline: why a pass declined, whether a step is right, and what it did to the numbers."""
