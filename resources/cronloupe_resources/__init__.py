"""Icons, the lock catalogue, the bridge script and demo data."""
