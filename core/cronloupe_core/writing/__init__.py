"""Changing a site safely. Every write to a site goes through here."""
