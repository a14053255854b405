"""The HTTP API, the review page, and spamd."""
