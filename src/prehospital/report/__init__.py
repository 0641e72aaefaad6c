"""Results become tables, figures and HTML."""
