"""One file for each group of commands. `registry.GROUPS` names them."""
