"""A picture of the coming hour, day or week."""
