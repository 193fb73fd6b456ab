"""Adding, editing and finding saved sites."""
