"""Who gets into `podium serve`: the token, `--open`, and the write key `dev`."""

import os
import pty
import re
import socket
import stat
import subprocess

import pytest
from support.online import shop, view
from support.podium import BINARY, Project
from support.server import TOKEN, Server

PROXY_SIGNS = [
    {"X-Forwarded-For": "203.0.113.9"},
    {"X-Forwarded-Proto": "https"},
    {"X-Real-IP": "203.0.113.9"},
    {"Forwarded": "for=203.0.113.9"},
    {"Via": "1.1 gateway"},
]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def bare(project):
    """A project whose commands see no PODIUM_TOKEN."""
    project.configure("bronze: {t: {http: {write_keys: [dev, own]}}}")
    project.env["PODIUM_TOKEN"] = ""
    return project


def token_of(project, *arguments):
    return project.podium("token", *arguments).stdout.strip()


def test_every_route_but_the_collector_the_probes_and_the_page_needs_the_token(tmp_path):
    with Server(shop(tmp_path, view("boot", "ada"))) as server:
        paths = server.get("/openapi.json").json()["paths"]
        routes = {(method.upper(), path) for path in paths for method in paths[path]}
        routes |= {("GET", "/iceberg/v1/config"), ("GET", "/nowhere"), ("PUT", "/metrics")}
        admitted = set()
        for method, path in routes:
            reply = server.request(method, re.sub(r"{\w+}", "ada", path), token=False, status=None)
            if reply.status != 401 or b'"unauthorized"' not in reply.body:
                admitted.add(path)
        calls = ["track", "identify", "page", "screen", "group", "alias"]
        collector = {f"/v1/{prefix}{call}" for call in calls for prefix in ("", "pixel/")}
        collector |= {"/v1/batch", "/v1/projects/{key}/settings"}
        assert admitted == collector | {"/", "/healthz", "/readyz"}

        for wrong in ("dev", TOKEN[:-1], ""):
            server.get("/metrics", headers=bearer(wrong), status=401)
        server.get("/v1/features/user/ada", headers={"Host": "podium.example.com"})
        assert token_of(with_token(server.project)) == TOKEN
        assert not (tmp_path / ".podium/token").exists()
        assert TOKEN not in server.log()


def with_token(project):
    project.env["PODIUM_TOKEN"] = TOKEN
    return project


def test_a_token_is_made_once_kept_private_and_never_logged(bare):
    with Server(bare) as server:
        path = bare.folder / ".podium/token"
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        token = token_of(bare)
        assert re.fullmatch("[0-9a-f]{48}", token)
        server.get("/metrics", status=401)
        server.get("/metrics", headers=bearer(token))
        server.stop()
        assert token not in server.log() + server.process.stdout.read()

    path.chmod(0o644)
    for arguments in (["--read-only"], ["--env", "dev"]):
        with Server(bare, *arguments) as server:
            server.get("/metrics", status=401)
            server.get("/metrics", headers=bearer(token))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("left", [None, " \n"])
def test_commands_that_start_at_once_agree_on_the_token(bare, left):
    if left:
        bare.write(".podium/token", left)
    processes = [bare.start("token") for _ in range(4)]
    [token] = {process.communicate()[0] for process in processes}
    assert len(token) == 49
    assert [path.read_text() for path in bare.folder.glob(".podium/*")] == [token]


def test_no_token_is_made_outside_a_project(bare):
    (bare.folder / "podium.yaml").unlink()
    assert "there is no podium.yaml" in bare.podium("token", code=2).stderr
    assert list(bare.folder.iterdir()) == []


def test_a_terminal_gets_a_link_that_signs_in(bare):
    ours, theirs = pty.openpty()
    command = [BINARY, "-C", bare.folder, "serve", "--port", "0"]
    with (
        subprocess.Popen(command, env=os.environ | bare.env, stdout=theirs, stderr=theirs) as serve,
        open(ours) as terminal,
    ):
        os.close(theirs)
        try:
            line = next(line for line in terminal if line.startswith("Console: "))
        finally:
            serve.kill()
    assert re.fullmatch(rf"Console: http://127.0.0.1:\d+/#token={token_of(bare)}\n", line)


def test_the_key_dev_works_only_beside_the_token(bare):
    with Server(with_token(bare)) as server:
        server.collect({"n": "beside"})
        server.collect({"n": "own"}, key="own", token=False)
        for headers in ({}, bearer("dev"), bearer("wrong"), {"Authorization": "Basic ZGV2Og=="}):
            server.collect({"n": "refused"}, headers=headers, token=False, status=401)
            server.post("/v1/track", {"n": "refused"}, headers=headers, token=False, status=401)
        server.post("/v1/track", {"n": "the token is no write key"}, status=401)
        server.get("/v1/pixel/track?writeKey=dev&n=refused", token=False)
        server.wait_for_lake()
    assert sorted(bare.column("SELECT _data ->> 'n' FROM bronze.t")) == ["beside", "own"]


def test_an_open_server_lets_in_this_machine_but_no_proxy_or_foreign_page(bare):
    with Server(bare, "--open") as server:
        server.get("/metrics", token=False)
        server.collect({}, token=False, headers={"Origin": "http://localhost:3000"})
        for headers in [{"Host": "a.example"}, {"Origin": "https://a.example"}, *PROXY_SIGNS]:
            server.get("/metrics", headers=headers, status=403)
        for headers in PROXY_SIGNS:
            server.collect({}, headers=headers, status=401)
            server.collect({}, key="own", headers=headers)
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            # As nginx's plain `proxy_pass` sends it.
            client.sendall(b"GET /metrics HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 403")
    assert not (bare.folder / ".podium/token").exists()


def test_an_open_server_stays_on_loopback(bare):
    """The address is one for documentation, which no machine has."""
    refused = with_token(bare).podium("serve", "--open", "--port", 0, "--host", "192.0.2.1", code=2)
    assert "loopback alone" in refused.stderr


def test_only_a_throwaway_demo_is_open(tmp_path):
    project = Project(tmp_path)
    with Server(project, "--demo", ready=False) as server:
        assert server.get("/v1/status", token=False).json()["demo"]
        server.stop()
    project.podium("init", "--events", 100)
    with Server(project, "--demo", ready=False) as server:
        server.get("/v1/status", token=False, status=401)
