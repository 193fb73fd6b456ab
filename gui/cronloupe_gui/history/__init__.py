"""What was changed, what ran and what vanished."""
