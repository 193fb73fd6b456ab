"""Many sites: finding and importing them, their connections, networks, and work on them all."""
