"""PHP's own formats."""
