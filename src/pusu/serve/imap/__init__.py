"""Filtering a hosted mailbox over IMAP."""
