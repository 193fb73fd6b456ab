"""Persistent object caches: Redis directly, or any cache through the PHP bridge."""
