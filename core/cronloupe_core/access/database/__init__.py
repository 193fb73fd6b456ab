"""The connection to a database, and what its schema and charset are."""
