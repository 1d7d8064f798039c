"""A stand-in for the receiver of `on_failure`."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def listening_webhook():
    """Its `alerts` holds each post. It answers with its `replies` in turn, then with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status = server.replies.pop(0) if server.replies else server.status
            server.alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts, server.replies, server.status = [], [], 204
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
