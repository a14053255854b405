"""Counts, methods, tuning and verdicts; on top of them the trained model, its file, Classifier and Tagger."""
