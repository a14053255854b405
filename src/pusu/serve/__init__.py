"""The servers: the HTTP API with the review page, spamd, and the watcher of a hosted mailbox."""
