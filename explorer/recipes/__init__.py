"""A user's decisions: read off a timeline, kept in a file, and made again on another timeline."""
