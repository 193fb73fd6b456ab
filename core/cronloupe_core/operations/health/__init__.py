"""Gathering a site's facts for the checks, the spawn test, and alerts."""
