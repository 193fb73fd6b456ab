"""Every way of reaching a site: database, SSH, HTTP, object cache and PHP bridge."""
