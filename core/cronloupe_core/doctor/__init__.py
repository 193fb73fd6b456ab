"""Tries each part that this copy of Cronloupe relies on, with no site and no network."""
