"""What WP Crontrol offers, with that plugin or without it, and in step with it."""
