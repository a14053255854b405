"""Files, folders, mail and feeds to examples."""
