"""Which plugins and hooks cost the most, by the companion's record."""
