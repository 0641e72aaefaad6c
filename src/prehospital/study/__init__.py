"""The study file and its runner, which gives plain results."""
