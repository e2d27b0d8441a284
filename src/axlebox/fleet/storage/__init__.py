"""The database: its `schema`, and a module for each thing kept in it. Functions work inside a transaction."""
