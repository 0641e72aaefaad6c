"""Turn an ambulance or trauma registry into validated risk scores."""
