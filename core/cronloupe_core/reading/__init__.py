"""From a site's rows to a snapshot."""
