"""The model file: its layout, and the checks that keep a malformed one out."""
