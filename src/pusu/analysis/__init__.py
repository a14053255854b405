"""Evaluate, audit and compare, and their HTML reports."""
