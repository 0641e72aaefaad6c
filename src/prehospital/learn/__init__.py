"""A cohort becomes a model: cards and recalibration."""
