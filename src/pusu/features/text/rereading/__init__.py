"""The second reading: undisguising and respacing the words that a model does not know."""
