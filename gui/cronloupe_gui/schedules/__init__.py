"""The Schedules view."""
