"""A filter: a model that is derived from a ledger of lessons. Its teaching, lists and maintenance."""
