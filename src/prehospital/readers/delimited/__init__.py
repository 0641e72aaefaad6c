"""Delimited text: its header is found, its rows are proved regular or read one by one, and cells stay as typed."""

from prehospital.readers.delimited.parsing import cells_of
from prehospital.readers.delimited.table import Enough, Keep, read_delimited

__all__ = ["Enough", "Keep", "cells_of", "read_delimited"]
