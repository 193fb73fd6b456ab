"""A web server in front of a site: PHP's own, or nginx with PHP-FPM."""

import re
import socket
import subprocess
from functools import cache

from tests.lab.process import IS_ROOT, Resource, accepts, program, wait_until

_ROUTER = """<?php
// A network's sites share the main site's files.
if (preg_match('~^/[^/]+(/wp-[a-z-]+\\.php)(\\?|$)~', $_SERVER['REQUEST_URI'], $match)
    && is_file($_SERVER['DOCUMENT_ROOT'] . $match[1])) {
    require $_SERVER['DOCUMENT_ROOT'] . $match[1];
} else {
    return false;
}
"""
_FPM = """
[global]
error_log = {folder}/fpm-errors.log
[site]
listen = {folder}/fpm.sock
pm = static
pm.max_children = {workers}
php_value[auto_prepend_file] = {folder}/first.php
{pool}
"""
# PHP-FPM answers wp-cron.php before it runs the jobs. This lock lasts until they have ended.
_FIRST = """<?php
isset($_SERVER['HTTP_X_LAB_LOCK'])
    && flock($lab_lock = fopen($_SERVER['HTTP_X_LAB_LOCK'], 'c'), LOCK_EX);
"""
_NGINX = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{}}
http {{
    access_log {folder}/access.log;
    {temporary}
    server {{
        listen 127.0.0.1:{port} {tls};
        root {root};
        index index.php;
        {rules}
        rewrite ^/[^/]+(/wp-[a-z-]+\\.php)$ $1;
        location ~ \\.php$ {{
            include /etc/nginx/fastcgi_params;
            fastcgi_param HTTP_HOST $http_host;
            fastcgi_param SCRIPT_FILENAME $document_root$fastcgi_script_name;
            fastcgi_pass unix:{folder}/fpm.sock;
        }}
    }}
    server {{
        listen unix:{folder}/status.sock;
        access_log off;
        stub_status;
    }}
    {redirect}
}}
"""
_OPCACHE = ["-d", "opcache.revalidate_freq=0", "-d", "opcache.file_cache_only=0"]


class BuiltInServer(Resource):
    def __init__(self, root, port, workers=4):
        super().__init__()
        self.url = f"http://127.0.0.1:{port}"
        router = self.folder / "router.php"
        router.write_text(_ROUTER)
        self.spawn(
            ["php", *_OPCACHE, "-S", f"127.0.0.1:{port}", "-t", root, router],
            lambda: accepts(port),
            env={"PHP_CLI_SERVER_WORKERS": str(workers)},
        )


class FpmServer(Resource):
    """With `redirect` or `tls` the site moves to another port, `url`.

    `redirect` is the status with which the old port then points there. `basic_auth` is a user and
    a password, `tls` is True or Certificates, `rules` are more lines for nginx's server block,
    and `pool` more for PHP-FPM's pool.
    """

    def __init__(
        self, root, port, workers=4, basic_auth=None, redirect=None, tls=None, rules="", pool=""
    ):
        super().__init__()
        site_port = self.reserve_port() if redirect or tls else port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{site_port}"
        if basic_auth:
            (self.folder / "users").write_text("{}:{{PLAIN}}{}\n".format(*basic_auth), "utf-8")
            rules += f"auth_basic Staging; auth_basic_user_file {self.folder}/users;"
        if tls:
            from tests.lab.certificates import make_certificates

            made = self.certificates = make_certificates(self.folder) if tls is True else tls
            rules += f"ssl_certificate {made.cert_file}; ssl_certificate_key {made.key_file};"
        status = 301 if redirect is True else redirect
        moved = f"server {{ listen 127.0.0.1:{port}; return {status} {self.url}$request_uri; }}"

        fpm, nginx = self.folder / "fpm.conf", self.folder / "nginx.conf"
        (self.folder / "first.php").write_text(_FIRST)
        fpm.write_text(_FPM.format(folder=self.folder, workers=workers, pool=pool))
        nginx.write_text(
            _NGINX.format(
                folder=self.folder,
                root=root,
                port=site_port,
                tls="ssl" if tls else "",
                rules=rules,
                redirect=moved if redirect else "",
                temporary=" ".join(
                    f"{kind}_temp_path {self.folder}/{kind};"
                    for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
                ),
            )
        )
        self.spawn(
            [_fpm_program(), "-F", "-y", fpm, *_OPCACHE, *(["-R"] if IS_ROOT else [])],
            lambda: accepts(self.folder / "fpm.sock"),
        )
        self.spawn(["nginx", "-e", "stderr", "-c", nginx], lambda: accepts(site_port))

    @property
    def access_log(self):
        """nginx logs a request only after it has answered, so this waits until none is open."""
        wait_until(self._is_idle, what="nginx to finish its requests")
        return self.folder / "access.log"

    def _is_idle(self):
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.folder / "status.sock"))
            link.sendall(b"GET / HTTP/1.0\r\n\r\n")
            with link.makefile("rb") as reply:
                return b"Reading: 0 Writing: 1 " in reply.read()  # The one is this request.


@cache
def _fpm_program():
    banner = subprocess.check_output([program("php"), "-n", "-v"], text=True)
    return "php-fpm" + re.search(r"\d+\.\d+", banner)[0]
