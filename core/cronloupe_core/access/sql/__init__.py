"""The way in through the site's database."""
