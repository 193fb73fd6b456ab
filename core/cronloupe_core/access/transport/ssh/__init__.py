"""SSH: shared connections, tunnels without a listening port, and commands.

OpenSSH says what its configuration means, and paramiko carries the connection: Windows' own ssh
cannot share one login between a tunnel and commands.
"""

import logging
import sys

# Without a handler, paramiko prints tracebacks for failures that we put into words.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
# A third of paramiko's import time, for a configuration reader that we do not use.
sys.modules.setdefault("invoke", None)  # type: ignore[arg-type]
