"""Widgets and plumbing that every view shares. Nothing here knows about sites."""
