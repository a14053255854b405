"""Finding the words that set groups of texts apart."""
