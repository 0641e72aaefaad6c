"""Who is studied: exclusions, splits, imputation and simulated cohorts."""
