"""Which waiting comments are offered together, and to which moderator."""
