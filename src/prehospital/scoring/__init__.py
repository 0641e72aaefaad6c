"""Models applied to one patient (`patient`) or to a table (`table`)."""
