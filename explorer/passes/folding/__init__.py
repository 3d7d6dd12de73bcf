"""Work that can be done before the model runs."""
