"""A filter's folder: finding and making it, and locking files in it."""
