"""The report, a module for each part. Each reads the results and yields blocks."""
