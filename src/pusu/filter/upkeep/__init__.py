"""The model that a filter derives from its ledger, its base and its encoder, and keeping it in step."""
