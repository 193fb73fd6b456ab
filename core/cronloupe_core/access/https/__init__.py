"""The way in through the companion's routes, with an administrator's application password."""
