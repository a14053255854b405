"""The routes of the service, one class for each group."""
