"""The vocabulary: what can be known of a patient, and how people write it."""

from prehospital.variables.variable import Kind, Role, Value, Variable, fold
from prehospital.variables.vocabulary import VARIABLES

__all__ = ["VARIABLES", "Kind", "Role", "Value", "Variable", "fold"]
