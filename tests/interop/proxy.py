"""An HTTP proxy on loopback that a test can make misbehave."""

import http.client
import random
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_short: bool = False


class Proxy:
    """Calls `self.rule(request, forward)`, which gives a `Reply`, or None to hang up."""

    def __init__(self, target, rule=None):
        self.target = urlsplit(target)
        self.rule = rule or (lambda request, forward: forward(request))
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.proxy = self
        self.server.handle_error = lambda *_: None  # Tests kill clients in mid-request.
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def forward(self, request):
        connection = http.client.HTTPConnection(self.target.netloc)
        headers = request.headers | {"content-length": str(len(request.body))}
        connection.request(request.method, self.target.path + request.path, request.body, headers)
        with connection.getresponse() as reply:
            return Reply(reply.status, reply.read(), lower_case(reply.headers))


def lower_case(headers):
    return {name.lower(): value for name, value in headers.items()}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, lower_case(self.headers), body)
        reply = self.server.proxy.rule(request, self.server.proxy.forward)
        self.close_connection = reply is None or reply.cut_short
        if reply is None:
            return
        self.send_response_only(reply.status)
        length = (
            {} if self.command == "HEAD" and reply.headers else {"content-length": len(reply.body)}
        )
        for name, value in (reply.headers | length).items():
            if name not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut_short else reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


class BadNetwork:
    """A rule that harms a share of the requests, and counts how."""

    HARMS = ("request lost", "reply lost", "reply cut", "busy", "slow")

    def __init__(self, seed, share):
        self.random, self.share, self.harms = random.Random(seed), share, Counter()

    def __call__(self, request, forward):
        harm = self.random.choice(self.HARMS) if self.random.random() < self.share else None
        if harm:
            self.harms[harm] += 1
        if harm == "request lost":
            return None
        if harm == "busy":
            return Reply(503)
        if harm == "slow":
            time.sleep(0.2)
        reply = forward(request)
        reply.cut_short = harm == "reply cut"
        return None if harm == "reply lost" else reply


class Downloads:
    """Notes each request for the whole of an object under `folder`."""

    def __init__(self, folder):
        self.folder, self.paths = folder, []

    def __call__(self, request, forward):
        is_whole = request.method == "GET" and "range" not in request.headers
        if is_whole and self.folder in request.path:
            self.paths.append(request.path)
        return forward(request)
