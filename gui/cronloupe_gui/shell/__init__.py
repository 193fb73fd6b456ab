"""The window around the views: sites, their sessions, and the one way to write."""
