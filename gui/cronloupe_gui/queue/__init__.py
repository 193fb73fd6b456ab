"""The Queue view: Action Scheduler's actions."""
