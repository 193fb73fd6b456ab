"""A webhook on the loopback address that keeps what is posted to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class WebhookServer:
    def __init__(self):
        self.posts, self.gets, self.status = [], 0, 200
        self.headers, owner = {}, self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if owner.status == 200:
                    owner.posts.append(body)
                self.send_response(owner.status)
                for header in owner.headers.items():
                    self.send_header(*header)
                self.end_headers()

            def do_GET(self):
                owner.gets += 1
                self.send_response(owner.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hooks/private-part"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def statuses(self):
        return [post["status"] for post in self.posts]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
