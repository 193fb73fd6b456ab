"""What can be done to one site. A front hands an operation to `Site`, to preview or apply."""
