"""A table's header, columns and rows, whatever format it came in."""
