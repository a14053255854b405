"""The ways to turn sums into a score for each label."""
