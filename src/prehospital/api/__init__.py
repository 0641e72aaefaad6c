"""The HTTP API. It stores nothing, and logs nothing of a request."""
