"""The companion plugin: its files, putting them on a site, and reading its record."""
