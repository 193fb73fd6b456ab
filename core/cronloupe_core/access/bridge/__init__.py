"""A short script piped to the site's own PHP, locally or over SSH. Nothing is installed."""
