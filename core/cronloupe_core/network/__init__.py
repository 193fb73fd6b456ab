"""A multisite network: its sites, all reached over one connection."""
