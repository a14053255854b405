"""Counts, the methods that weigh them, the Classifier, explanations, and the model file."""
