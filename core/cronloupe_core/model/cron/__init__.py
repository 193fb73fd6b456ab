"""Events, schedules, the cron row and edits to it, as pure values and functions."""
