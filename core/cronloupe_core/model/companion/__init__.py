"""What the companion plugin tells of a site: its status, its record of runs, their costs."""
