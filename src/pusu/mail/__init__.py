"""A mail as a Document of evidence, and a verdict as mail headers."""
