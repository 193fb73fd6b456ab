"""A database server that trades durability for speed."""

import atexit
import contextlib
import shutil
import subprocess
from functools import cache

import pymysql

from tests.lab.process import IS_ROOT, Resource, accepts, program

_FAST = [
    "--loose-innodb-log-file-size=16M",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=0",
    "--innodb-file-per-table=0",
    "--innodb-stats-persistent=0",
    "--innodb-use-native-aio=0",
    *(["--user=root"] if IS_ROOT else []),
]


@cache
def _installed(installer):
    """Every server starts from a copy of these files."""
    atexit.register((files := Resource()).close)
    paths = [f"--datadir={files.folder}/data", f"--tmpdir={files.folder}"]
    command = [program(installer[0]), *installer[1:], *paths, *_FAST, "--skip-name-resolve"]
    subprocess.run(command, check=True, capture_output=True)
    return files


class MariaDB(Resource):
    """Keywords are server options, as in `MariaDB(max_allowed_packet="1M", read_only=1)`."""

    host = "127.0.0.1"
    _server = ("mariadbd", "--no-defaults", "--debug-no-sync")
    _installer = (
        "mariadb-install-db",
        "--no-defaults",
        "--debug-no-sync",
        "--auth-root-authentication-method=normal",
        "--skip-test-db",
    )

    def __init__(self, tls=False, **options):
        super().__init__()
        self.port = self.reserve_port()
        self.socket = str(self.folder / "mysql.sock")
        self.options = {"max_allowed_packet": "64M", "character_set_server": "utf8mb4", **options}
        self.certificates = None
        if tls:
            from tests.lab.certificates import make_certificates

            made = self.certificates = make_certificates(self.folder) if tls is True else tls
            self.options.update(ssl_ca=made.ca_file, ssl_cert=made.cert_file, ssl_key=made.key_file)
        self._paths = [f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        shutil.copytree(_installed(self._installer).folder / "data", self.folder / "data")
        self.start()

    def start(self, **options):
        self.options.update(options)
        self._process = self.spawn(
            [
                *self._server,
                *self._paths,
                *_FAST,
                f"--bind-address={self.host}",
                f"--port={self.port}",
                f"--socket={self.socket}",
                "--skip-name-resolve",
                *(f"--{name}={value}" for name, value in self.options.items()),
            ],
            self._answers,
        )
        self.pid = self._process.pid

    def stop(self):
        self._process.stop(gently=True)

    def restart(self, **options):
        self.stop()
        self.start(**options)

    def connect(self, database=None, charset="utf8mb4", **options):
        """An administrator's connection, for the caller to close."""
        return pymysql.connect(
            unix_socket=self.socket,
            user="root",
            database=database,
            charset=charset,
            autocommit=True,
            ssl_disabled=True,
            **{"sql_mode": "STRICT_TRANS_TABLES", **options},  # MySQL would refuse zero dates.
        )

    def sql(self, query, params=None, database=None, **options):
        """Rows as a list of tuples. The connection is closed again: the product counts them."""
        with self.connect(database, **options) as connection, connection.cursor() as cursor:
            cursor.execute(query, params)
            return list(cursor.fetchall())

    def grant(self, database, user, password):
        self.sql("CREATE USER %s IDENTIFIED BY %s", [user, password])
        self.sql(f"GRANT ALL ON {database}.* TO %s", [user])

    def disconnect(self, user):
        query = "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = %s"
        for (number,) in self.sql(query, [user]):
            with contextlib.suppress(pymysql.OperationalError):  # It has ended meanwhile.
                self.sql(f"KILL {number}")

    def _answers(self):
        with contextlib.suppress(pymysql.OperationalError):
            return accepts(self.socket) and self.sql("SELECT 1")


class MySQL(MariaDB):
    def __init__(self, mysqld):
        self._server = (mysqld, "--no-defaults", "--mysqlx=0", "--skip-log-bin")
        self._installer = (mysqld, "--no-defaults", "--initialize-insecure")
        super().__init__()
