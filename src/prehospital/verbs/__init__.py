"""The public Python functions. The package exports them, and the command line calls them."""
