"""What Cronloupe keeps on this computer."""
