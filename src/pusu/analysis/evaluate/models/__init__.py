"""Setting several models against each other on one test set."""
