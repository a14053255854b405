"""The ledger of lessons, and the living filter that is derived from it."""
