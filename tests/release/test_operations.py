"""The recipes of docs/operations.md, with its paths moved into a temporary folder."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from pathlib import Path

import pytest
from manual import blocks, section
from support.online import purchase, served, shop, view
from support.podium import BINARY, Project
from support.server import TOKEN, Reply, Server, free_port, wait_for

PROGRAMS = Path(sys.executable).parent
NAME = "podium.example.com"


def recipe(heading, language, folder):
    [text] = blocks(section("docs/operations.md", heading), language)
    for path in ("/srv", "/backups", "/etc"):
        text = text.replace(f" {path}", f" {folder}{path}").replace(f"={path}", f"={folder}{path}")
    return text.replace("/usr/local/bin/podium", str(BINARY))


def shell(script):
    path = f"{BINARY.parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-e", "-c", script], env={"PATH": path}, check=True)


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    if not shutil.which("systemd-analyze") and os.environ.get("CI") != "true":
        pytest.skip("needs systemd-analyze")
    unit = tmp_path / "podium.service"
    unit.write_text(recipe("systemd", "ini", tmp_path))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0
    assert "podium" not in verdict.stdout + verdict.stderr


def test_the_line_for_cron_runs_the_project(tmp_path):
    project = shop(tmp_path / "srv/shop", view("boot", "ann"))
    shell(recipe("Schedulers", "crontab", tmp_path).split(maxsplit=5)[5])
    assert project.count("silver.events") == 1
    assert "Done in" in (project.folder / "run.log").read_text()


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_backup_is_restored(tmp_path, how):
    """A killed server leaves what a snapshot of the disk would hold, with events in its log."""
    project = shop(tmp_path / "srv/shop", purchase("boot", 5, "ann"))
    with Server(project, interval="1h") as server:
        server.collect(purchase("kettle", 7, "ann"))
        getattr(server, how)()
    assert project.count("bronze.events") == {"stop": 2, "kill": 1}[how]
    (tmp_path / "backups").mkdir()
    shell("systemctl() { :; }\n" + recipe("Backup", "sh", tmp_path))

    with Server(project, interval="1h") as server:
        server.collect(purchase("sandal", 100, "ann"))
    (project.folder / ".podium/wal").rename(tmp_path / "saved-wal")
    shutil.rmtree(project.folder)

    unpack, *rest = recipe("Restoring", "sh", tmp_path).splitlines()
    shell("\n".join([unpack, *rest]))
    assert sorted(project.column("SELECT amount FROM silver.events")) == [5, 7]

    shutil.rmtree(project.folder)
    shell(unpack)
    moved = Project(project.folder.rename(tmp_path / "elsewhere"))
    shutil.copytree(tmp_path / "saved-wal", moved.folder / ".podium/wal", dirs_exist_ok=True)
    with Server(moved) as server:
        assert served(server, "user", "ann")["spend"] == 112
    moved.podium("verify")


@contextmanager
def nginx_before(server, folder, is_plain=False):
    """Gives a function that makes a request through it. A plain one has only `proxy_pass`."""
    keys = folder / "etc/ssl/podium"
    keys.mkdir(parents=True)
    certificate = [PROGRAMS / "openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    certificate += ["-subj", f"/CN={NAME}", "-addext", "subjectAltName=IP:127.0.0.1"]
    certificate += ["-keyout", keys / "privkey.pem", "-out", keys / "fullchain.pem"]
    subprocess.run(certificate, check=True, capture_output=True)

    port = free_port()
    site = recipe("TLS in front", "nginx", folder).replace("8080", str(server.port))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    if is_plain:
        site = re.sub(r"proxy_(set_header|http_version) .*", "", site)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; user root; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {scratch}\n{site} }}\n"
    )
    trust = ssl.create_default_context(cafile=keys / "fullchain.pem")

    def request(path, body=None, **headers):
        with closing(HTTPSConnection("127.0.0.1", port, context=trust)) as connection:
            method = "GET" if body is None else "POST"
            connection.request(method, path, body and json.dumps(body), {"Host": NAME} | headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def is_listening():
        assert nginx.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [PROGRAMS / "nginx", "-e", "stderr", "-c", folder / "nginx.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            wait_for(is_listening, "nginx")
            yield request
        finally:
            nginx.terminate()


def shop_with_a_key(folder):
    project = shop(folder / "shop", view("boot", "ann"))
    project.edit("podium.yaml", "[dev]", "[dev, own]")
    return project


@pytest.mark.parametrize(
    ("options", "is_plain", "refusal"),
    [([], False, 401), ([], True, 401), (["--open"], False, 403)],
)
def test_a_proxy_opens_nothing(tmp_path, options, is_plain, refusal):
    query = {"query": "SELECT count(*) FROM silver.events"}
    with (
        Server(shop_with_a_key(tmp_path), *options) as server,
        nginx_before(server, tmp_path, is_plain) as request,
    ):
        assert request("/v1/track", view("kettle", "bob") | {"writeKey": "dev"}).status == 401
        for headers in ({}, {"Host": "localhost"}, {"Authorization": "Bearer wrong"}):
            assert request("/v1/sql", query, **headers).status == refusal
            for path in ("/v1/features/user/ann", "/metrics", "/iceberg/v1/config"):
                assert request(path, **headers).status == refusal


def test_tls_in_front(tmp_path):
    project = shop_with_a_key(tmp_path)
    with Server(project) as server, nginx_before(server, tmp_path) as request:
        settings = request("/v1/projects/own/settings").json()["integrations"]["Segment.io"]
        assert (settings["protocol"], settings["apiHost"]) == ("https", f"{NAME}/v1")

        call = view("kettle", "bob") | {"writeKey": "own", "context": {"direct": True}}
        assert request("/v1/track", call, **{"X-Forwarded-For": "203.0.113.9"}).status == 200
        server.wait_for_lake()
        addresses = "SELECT _data ->> '$.context.ip' FROM bronze.events WHERE _data LIKE '%bob%'"
        assert project.column(addresses) == ["127.0.0.1"], "the address that nginx saw"

        signed = {"Authorization": f"Bearer {TOKEN}", "Origin": f"https://{NAME}"}
        assert request("/v1/sql", {"query": "FROM silver.events"}, **signed).status == 200
        assert request("/readyz").status == request("/").status == 200
        assert TOKEN not in server.log()
