"""A proxy for Redis on loopback that harms one command."""

import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

# These answers come without Redis having seen the command.
WRONG_ANSWERS = {
    "loading": b"-LOADING Redis is loading the dataset in memory\r\n",
    "ok": b"+OK\r\n",
    "zero": b":0\r\n",
    "nil": b"$-1\r\n",
    "empty list": b"*0\r\n",
    "empty page": b"*2\r\n$1\r\n0\r\n*0\r\n",
}
HARMS = ("request lost", "reply lost", "reply cut", *WRONG_ANSWERS)


def read_message(stream):
    """One command or reply, as sent; empty once the other side has hung up."""
    line = stream.readline()
    count = int(line[1:]) if line[:1] in (b"$", b"*") else -1
    if line.startswith(b"$") and count >= 0:
        return line + stream.read(count + 2)
    return line + b"".join(read_message(stream) for _ in range(count))


class RedisProxy:
    def __init__(self, redis):
        self.target = ("127.0.0.1", redis.port)
        self.server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self.server.daemon_threads = True
        self.server.proxy = self
        self.server.handle_error = lambda *_: None  # Tests kill clients in mid-command.
        self.url = redis.url.replace(f":{redis.port}/", f":{self.server.server_address[1]}/")
        self._lock = threading.Lock()
        self.plan(None, None)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def plan(self, step, harm, holding=b""):
        """Harms the command of this number from now, among those that hold these bytes.

        A harm is one of `HARMS`, or a function to call before the command goes on.
        """
        with self._lock:
            self._step, self._harm, self._holding = step, harm, holding
            self.steps = 0

    def harm_for(self, command):
        with self._lock:
            if self._holding not in command:
                return None
            self.steps += 1
            return self._harm if self.steps - 1 == self._step else None


class Handler(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        proxy = self.server.proxy
        with socket.create_connection(proxy.target) as redis, redis.makefile("rb") as replies:
            while command := read_message(self.rfile):
                harm = proxy.harm_for(command)
                if callable(harm):
                    harm()
                if harm == "request lost":
                    return
                # No client can tell a forged OK to SELECT from the real one.
                if harm in WRONG_ANSWERS and not (harm == "ok" and b"\nSELECT\r" in command):
                    self.wfile.write(WRONG_ANSWERS[harm])
                    continue
                redis.sendall(command)
                reply = read_message(replies)
                if harm in ("reply lost", "reply cut"):
                    self.wfile.write(reply[: len(reply) // 2] if harm == "reply cut" else b"")
                    return
                self.wfile.write(reply)
