"""SSH on paramiko: shared connections, tunnels without a listening port, and commands."""

import logging

# Without a handler, paramiko prints tracebacks for failures that we put into words.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
