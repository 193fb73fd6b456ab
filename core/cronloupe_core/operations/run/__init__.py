"""Firing events, and reporting what was seen of them."""
