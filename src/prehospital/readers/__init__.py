"""A file or frame becomes a patient table."""

from prehospital.readers.registry import ColumnReport, Registry, UnusableColumn
from prehospital.readers.settings import Reading
from prehospital.readers.sources import Data

__all__ = ["ColumnReport", "Data", "Reading", "Registry", "UnusableColumn"]
