"""Sources of evidence beside the counts of features: their interface, and one file for each."""
