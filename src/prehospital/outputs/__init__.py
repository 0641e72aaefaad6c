"""Writing files: whole or not at all, never over an input, and with users' text kept as text."""

from prehospital.outputs.csv import write_csv
from prehospital.outputs.files import refuse_to_overwrite, staging, write_text
from prehospital.outputs.tables import check_table_target, write_table

__all__ = ["check_table_target", "refuse_to_overwrite", "staging", "write_csv", "write_table", "write_text"]
