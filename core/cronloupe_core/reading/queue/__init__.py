"""Reading Action Scheduler's tables."""
