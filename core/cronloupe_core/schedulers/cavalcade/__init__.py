"""Cavalcade, which keeps the events of a whole network in a table and ignores the cron row."""
