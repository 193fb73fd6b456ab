"""Releasing, holding and monitoring locks."""
