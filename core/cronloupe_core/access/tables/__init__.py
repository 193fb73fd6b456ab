"""A site's tables: options, posts and those of plugins."""
