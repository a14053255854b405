"""The ledger's tables, one module for each job, and the migrations between its formats."""
