"""A file or frame becomes a patient table."""

from prehospital.readers.registry import Registry
from prehospital.readers.settings import Reading
from prehospital.readers.sources import Data

__all__ = ["Data", "Reading", "Registry"]
