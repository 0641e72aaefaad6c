"""Who is studied: exclusions, splits and simulated cohorts."""
