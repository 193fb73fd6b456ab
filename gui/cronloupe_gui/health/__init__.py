"""What is wrong with the selected sites, its fixes, and alerts."""
