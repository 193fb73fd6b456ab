"""The MySQL protocol: logging in, and several statements in one round trip."""
