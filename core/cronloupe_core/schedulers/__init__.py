"""Where a site's events live: its cron row, Cavalcade's table, or somewhere unsupported."""
