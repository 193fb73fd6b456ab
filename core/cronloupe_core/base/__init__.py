"""What every layer uses: errors, safe text, progress and the profile of a site."""
