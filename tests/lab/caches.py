"""Redis and Memcached servers, each with the constants that point a site's drop-in at it."""

from tests.lab.process import IS_ROOT, Resource, accepts


class _Cache(Resource):
    host = "127.0.0.1"

    def __init__(self):
        super().__init__()
        self.port = self.reserve_port()

    def start(self):
        self._process = self.spawn(self._command(), lambda: accepts(self.port))

    def stop(self):
        self._process.stop()


class Redis(_Cache):
    def __init__(self, password=None, tls=False):
        super().__init__()
        self.password = password
        self._tls_options = []
        if tls:
            from tests.lab.certificates import make_certificates

            made = make_certificates(self.folder) if tls is True else tls
            port = self.reserve_port()
            self.certificates, self.tls_url = made, f"rediss://{self.host}:{port}/0"
            self._tls_options = [
                *("--tls-port", port, "--tls-auth-clients", "no"),
                *("--tls-cert-file", made.cert_file, "--tls-key-file", made.key_file),
            ]
        self.start()
        self.url = f"redis://{self.host}:{self.port}/0"
        self.constants = {"WP_REDIS_HOST": self.host, "WP_REDIS_PORT": self.port}
        if password:
            self.constants["WP_REDIS_PASSWORD"] = password

    @property
    def socket(self):
        return str(self.folder / "redis.sock")

    def command(self, *words, database=0):
        import redis

        with redis.Redis(self.host, self.port, database, self.password) as client:
            return client.execute_command(*words)

    def _command(self):
        return [
            "redis-server",
            *("--bind", self.host, "--port", self.port, "--unixsocket", self.socket),
            *("--dir", self.folder, "--save", "", "--requirepass", self.password or ""),
            *self._tls_options,
        ]


class Memcached(_Cache):
    def __init__(self):
        super().__init__()
        self.start()
        self.constants = {"LAB_MEMCACHED_PORT": self.port}

    def _command(self):
        user = ["-u", "root"] if IS_ROOT else []
        return ["memcached", "-l", self.host, "-p", self.port, "-U", 0, "-t", 1, *user]
