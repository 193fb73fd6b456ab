"""All sites in one table."""
