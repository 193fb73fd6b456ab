"""Finding, judging and releasing locks."""
