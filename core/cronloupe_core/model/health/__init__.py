"""What is wrong with a site's cron, and how to mend it."""
