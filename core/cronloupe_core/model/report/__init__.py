"""What happened on sites over a period, and the page that says so."""
