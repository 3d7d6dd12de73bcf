"""What another tool did to a model, as the steps of a timeline. docs/comparing.md has the method."""
