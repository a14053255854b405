"""Arguments in, results out."""
