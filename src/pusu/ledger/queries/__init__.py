"""Reading lessons back in bulk: all of them, or those that a search finds."""
