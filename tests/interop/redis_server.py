"""A real Redis or Valkey server on loopback, and a shop that uses it."""

import socket
import subprocess

from support.online import shop, view
from support.podium import ROOT, Project
from support.server import Server, free_port, wait_for

PROGRAMS = ROOT / ".deps/servers/bin"
VALKEY = ROOT / ".deps/valkey/bin/valkey-server"
PASSWORD = "s3cr@t"


class Redis:
    def __init__(self, folder, *settings, program=PROGRAMS / "redis-server", port_flag="--port"):
        self.port = free_port()
        self.url = f"redis://:s3cr%40t@127.0.0.1:{self.port}/2?timeout_ms=2000"
        self._command = [program, "--port", "0", port_flag, str(self.port), "--bind", "127.0.0.1"]
        self._command += ["--save", "", "--dir", folder, "--requirepass", PASSWORD, *settings]
        self._command += ["--enable-debug-command", "local"]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(is_listening, "Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def call(self, *words):
        client = [PROGRAMS / "redis-cli", "-p", str(self.port), "-n", "2", "--pass", PASSWORD]
        output = subprocess.run([*client, *words], capture_output=True, check=True).stdout
        return output.decode(errors="replace").strip().splitlines()

    def restore(self):
        """Goes back to the last `SAVE`."""
        assert self.call("DEBUG", "RELOAD", "NOSAVE") == ["OK"]

    def values_hash(self, group):
        (name,) = self.call("KEYS", f"podium:space:values:{group}:*")
        return name

    def records_written(self):
        lines = [line for line in self.call("INFO", "commandstats") if "cmdstat_hset:" in line]
        return int(lines[0].split("calls=")[1].split(",")[0])


def shop_on(redis, folder):
    return shop(
        folder / "shop", view("kettle", "ann"), view("boot", device="phone"), online=redis.url
    )


def replica_of(project, folder):
    """It has the project file, and no lake."""
    return Server(Project(folder, (project.folder / "podium.yaml").read_text()), "--read-only")


def is_served(server, entity):
    reply = server.get(f"/v1/features/user/{entity}", status=None)
    return reply.status == 200 and reply.json()["found"]


def spend_of(server, entity):
    """None while the store is out of reach."""
    reply = server.get(f"/v1/features/user/{entity}", status=None)
    return reply.json()["features"]["spend"] if reply.status == 200 else None
