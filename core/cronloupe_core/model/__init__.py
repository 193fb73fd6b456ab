"""What a site holds, as values, and the rules about it, as pure functions. No I/O."""
