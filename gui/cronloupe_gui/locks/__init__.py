"""The Locks view."""
