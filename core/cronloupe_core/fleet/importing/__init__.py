"""Profiles from what people already have: URLs, configuration files, lists and folders."""
