"""CSV, TSV, JSON Lines, Parquet and data frames as a corpus."""
