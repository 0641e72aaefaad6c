"""A file or frame becomes a patient table."""
