"""Spark DataFrames and DuckDB relations, whose rows stay in their engine."""

from narwhals.dependencies import is_duckdb_relation, is_pyspark_connect_dataframe, is_pyspark_dataframe


def is_engine_frame(data: object) -> bool:
    return is_duckdb_relation(data) or is_pyspark_dataframe(data) or is_pyspark_connect_dataframe(data)
