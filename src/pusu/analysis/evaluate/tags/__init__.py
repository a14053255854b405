"""Evaluating a model that gives each text any number of labels."""
