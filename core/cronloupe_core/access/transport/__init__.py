"""Ways to reach a machine: sockets, TLS, SSH, HTTP and its shell."""
