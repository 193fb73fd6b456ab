"""What happened to a site's events: changes, runs and disappearances."""
