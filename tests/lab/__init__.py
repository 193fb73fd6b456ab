"""Real servers for tests and benchmarks, on loopback and in temporary folders.

with Lab() as lab, lab.wordpress() as site:
    site.php("return wp_next_scheduled('wp_version_check');")
"""

from tests.lab.caches import Memcached, Redis
from tests.lab.lab import Lab
from tests.lab.mariadb import MariaDB
from tests.lab.php import PhpError, php
from tests.lab.process import wait_until
from tests.lab.wordpress import WordPress

__all__ = ["Lab", "MariaDB", "Memcached", "PhpError", "Redis", "WordPress", "php", "wait_until"]
