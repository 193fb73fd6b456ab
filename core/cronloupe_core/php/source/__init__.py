"""Works out what PHP source would define, from its syntax tree, without running it."""
