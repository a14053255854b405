"""Finding the examples whose label is probably wrong."""
