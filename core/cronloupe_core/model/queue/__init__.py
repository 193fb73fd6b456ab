"""Action Scheduler, the job queue of WooCommerce and many other plugins."""
