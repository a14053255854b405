"""Measuring a model on texts that it has not learned."""
