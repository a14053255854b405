"""Texts and rows to features: reading a text, cells, the schema and the encoder."""
