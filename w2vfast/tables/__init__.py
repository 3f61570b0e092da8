"""One way to open a table, for events, documents, edges and test sets. DuckDB does the parsing."""
