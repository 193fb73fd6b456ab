"""Action Scheduler's tables."""
