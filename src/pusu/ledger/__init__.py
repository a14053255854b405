"""A filter's SQLite file: its schema, migrations, transactions and lessons."""
