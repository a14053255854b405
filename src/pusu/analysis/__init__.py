"""Evaluate, audit and compare, with their HTML reports, and the worksheet of texts to label."""
