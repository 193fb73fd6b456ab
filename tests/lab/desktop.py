"""The files of development tools, laid out around a site as each tool does it on each system."""

import json
import shutil
from dataclasses import replace

from cronloupe_core.fleet.importing import local_tools

STUB_CONFIG = """<?php
define('DB_NAME', 'local'); define('DB_USER', 'root'); define('DB_PASSWORD', 'root');
define('DB_HOST', '%s'); $table_prefix = 'wp_';
"""


def write(file, content=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return file


class Desktop:
    """With `wordpress`, the sites are copies of it, the socket is its server's and PHP is real.

    Without, they have only the files that are read. Each method returns the folder to drop.
    """

    def __init__(self, computer, monkeypatch, system, wordpress=None):
        self.computer = replace(computer, system=system)
        monkeypatch.setattr(local_tools, "this_computer", lambda: self.computer)
        self.home, self.root, self.wordpress = computer.home, computer.root, wordpress
        self.is_windows, self.is_mac = system == "win32", system == "darwin"
        usual = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}
        self.data = self.home / usual.get(system, ".config")
        self.port = wordpress.mariadb.port if wordpress else 10005
        self.php = None  # The program that the site should get.
        self._local_sites = {}

    def local(self, name="My Shop", db_host="localhost"):
        key, data = f"a{len(self._local_sites)}", self.data / "Local"
        folder = self.home / "Local Sites" / name
        self._site(folder / "app/public", db_host)
        services = {"php": {"version": "8.2.2"}, "mysql": {"ports": {"MYSQL": [self.port]}}}
        path = f"~/Local Sites/{name}"
        self._local_sites[key] = {"id": key, "name": name, "path": path, "services": services}
        write(data / "sites.json", self._local_sites)
        build = "win64/php.exe" if self.is_windows else f"{self.computer.system}/bin/php"
        write(data / "lightning-services/php-8.2.29+0/bin" / build)
        self._php(data / "lightning-services/php-8.2.2+1/bin" / build)
        if self.computer.system == "linux":
            (self.php.parents[1] / "shared-libs").mkdir(exist_ok=True)
        self._socket(data / "run" / key / "mysql/mysqld.sock")
        return folder

    def ddev(self, name="blog", settings="docroot: public # served\n"):
        folder = self.home / "code" / name
        self._site(folder / "public", "db")
        write(folder / ".ddev/config.yaml", f"name: {name}\ntype: wordpress\n{settings}")
        write(self.home / ".ddev/project_list.yaml", f"{name}:\n    approot: {folder}\n")
        return folder

    def herd(self, db_host="127.0.0.1"):
        herd = self.home / ".config/herd" if self.is_windows else self.data / "Herd"
        self._site(folder := self.home / "Herd/news", db_host)
        write(self.home / "Herd/laravel-app/artisan")
        write(herd / "config/valet/config.json", {"tld": "test", "paths": [str(folder.parent)]})
        write(herd / "config/valet/Nginx/news.test", "# ISOLATED_PHP_VERSION=8.3\nserver {}")
        self._php(herd / ("bin/php83/php.exe" if self.is_windows else "bin/php83"))
        return folder

    def mamp(self):
        mamp = self.root / ("MAMP" if self.is_windows else "Applications/MAMP")
        self._site(folder := self.home / "Sites/bakery", "localhost")
        module = f"LoadModule php_module {mamp}/bin/php/php8.2.0/modules/libphp.so"
        write(mamp / "conf/apache/httpd.conf", f'{module}\nDocumentRoot "{folder.parent}"\n')
        program = "php.exe" if self.is_windows else "bin/php"
        write(mamp / "bin/php/php8.3.1" / program)
        write(mamp / "conf/php8.2.0/php.ini", f"mysqli.default_port = {self.port}\n")
        self._php(mamp / "bin/php/php8.2.0" / program, self._socket(mamp / "tmp/mysql/mysql.sock"))
        return folder

    def xampp(self):
        places = {"win32": "xampp", "darwin": "Applications/XAMPP/xamppfiles", "linux": "opt/lampp"}
        xampp = self.root / places[self.computer.system]
        self._site(folder := xampp / "htdocs/club", "localhost")
        if self.is_windows:
            write(xampp / "php/php.ini", f";mysqli.default_port=1\nmysqli.default_port={self.port}")
        program = "php/php.exe" if self.is_windows else "bin/php"
        self._php(xampp / program, self._socket(xampp / "var/mysql/mysql.sock"))
        return folder

    def studio(self, listing=".studio/cli.json"):
        self._site(folder := self.home / "Studio/portfolio", "localhost")
        write(folder / "wp-content/db.php", "<?php // SQLite integration")
        write(folder / "wp-content/database/.ht.sqlite")
        sites = [{"name": "Portfolio", "path": str(folder), "port": 8881}]
        write(self.home / listing, {"version": 1, "sites": sites})
        return folder

    def _site(self, folder, db_host):
        if self.wordpress:
            original = self.wordpress.constants["DB_HOST"]
            self.wordpress.configure(DB_HOST=db_host)
            shutil.copytree(self.wordpress.path, folder, symlinks=True)
            self.wordpress.configure(DB_HOST=original)
        else:
            write(folder / "wp-config.php", STUB_CONFIG % db_host)
            write(folder / "wp-load.php")

    def _socket(self, path):
        if self.wordpress:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(self.wordpress.mariadb.socket)
        return path

    def _php(self, program, built_in_socket="/no/socket"):
        """It notes that it ran."""
        script = f'touch "$0.ran"\nexec php -d "mysqli.default_socket={built_in_socket}" "$@"\n'
        self.php = write(program, f"#!/bin/sh\n{script}")
        program.chmod(0o755)
