"""Models applied to one patient (`patient`), to a Polars table (`table`) or in Spark or DuckDB (`engine`)."""
