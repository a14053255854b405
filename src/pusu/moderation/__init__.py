"""The review queue, its decisions, and the keys of moderators and sites."""
