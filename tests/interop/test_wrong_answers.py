"""A REST catalog or S3 fails, or answers wrongly, at one step of a command.

Afterwards no file that the catalog names is gone, a command that succeeded has done its work, and
running it again gives a clean run's rows. A seeded sample of the trials runs by default.
PODIUM_TRIALS=all runs every harm at every step, a number runs that many for each command and
service, and PODIUM_SEED draws another sample.
"""

import json
import os
import random
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import pytest
from orders import age_lake, orders_project
from proxy import Proxy, Reply
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import read_manifest_list
from stand_ins import json_reply, refusal
from support.podium import NOW, Project

TRIALS = os.environ.get("PODIUM_TRIALS", "3")
SEED = os.environ.get("PODIUM_SEED", "1")

ADA = "ada-7f3k9q2m"
ROWS = """SELECT (SELECT count(*) FROM bronze.orders), (SELECT count(*) FROM quarantine.orders),
    (SELECT list(id ORDER BY id) FROM silver.orders), (FROM gold.total)"""

# Each command, and what ROWS must give after it.
COMMANDS = {
    "run": (("run", "--now", NOW), (6, 3, [1, 2, 3], 60)),
    "vacuum": (("vacuum", "--retain", "0s", "--yes"), (4, 2, [1, 2], 30)),
    "forget": (("forget", ADA, "--yes"), (3, 2, [2], 20)),
}


@dataclass
class Harm:
    name: str
    answer: object  # Gives the reply, from the request and a function that forwards it.
    fits: object = lambda request: True
    lasts: bool = False  # Whether every later request for the same thing gets it too.


def is_read(request):
    return request.method in ("GET", "HEAD")


def is_write(request):
    return not is_read(request)


def always(reply):
    return lambda request, forward: reply


def once_done(reply):
    return lambda request, forward: forward(request) and reply


def s3_error(status, code):
    return Reply(status, f"<Error><Code>{code}</Code></Error>".encode())


def lists_tables(request):
    return is_read(request) and request.path.endswith(("/namespaces", "/tables"))


def lists_objects(request):
    return "list-type" in request.path


def cut_listing(is_truncated):
    def answer(request, forward):
        body = re.sub(rb"<Contents>.*</Contents>", b"", forward(request).body, flags=re.S)
        return Reply(200, body.replace(b">false</IsTr", b">true</IsTr") if is_truncated else body)

    return answer


PROXY_404 = Reply(404, b"<html>Not Found</html>")
NO_TABLE = refusal(404, "no such table", "NoSuchTableException")
NOTHING_LISTED = json_reply(200, {"namespaces": [], "identifiers": []})
COMMON_HARMS = [
    Harm("a proxy's 404", always(PROXY_404)),
    Harm("a proxy's 404, from then on", always(PROXY_404), lasts=True),
    Harm("a proxy's 403", always(Reply(403))),
    Harm("a proxy's empty 200", always(Reply(200))),
    Harm("done, but 403", once_done(Reply(403)), is_write),
    Harm("done, but 404", once_done(PROXY_404), is_write),
    Harm("done, but no reply", once_done(None), is_write),
]


class Service:
    """A lake whose requests to one service pass through `rule`, and that can be put back."""

    def __init__(self, folder):
        self.folder, self.saved = folder / "project", folder / "saved"
        self.first_replies, self.io, self.named_by = {}, PyArrowFileIO(), {}

    def rule(self, request, forward):
        reply = forward(request)
        if request.method == "GET" and reply.status == 200:
            self.first_replies.setdefault(request.path, reply)
        return reply

    def files_named_by(self, manifest_list):
        if manifest_list not in self.named_by:
            manifests = list(read_manifest_list(self.io.new_input(manifest_list)))
            entries = [entry for each in manifests for entry in each.fetch_manifest_entry(self.io)]
            self.named_by[manifest_list] = [each.manifest_path for each in manifests] + [
                entry.data_file.file_path for entry in entries
            ]
        return self.named_by[manifest_list]

    def stale(self):
        return Harm(
            "a cache's stale reply",
            lambda request, _: self.first_replies[request.path],
            lambda request: (
                request.method == "GET"
                and request.path in self.first_replies
                and not request.path.endswith((".parquet", ".avro", ".json"))
            ),
            lasts=True,
        )

    def save(self):
        shutil.copytree(self.folder, self.saved)

    def restore(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.saved, self.folder)


class RestCatalog(Service):
    def __init__(self, folder, request):
        super().__init__(folder)
        self.url = request.getfixturevalue("reference_catalog")
        _, urls = request.getfixturevalue("reference_catalogs")
        self.database = urls.parent / f"{urls.read_text().split().index(self.url)}.db"
        self.harms = [
            *COMMON_HARMS,
            self.stale(),
            Harm("no such table", always(NO_TABLE), lasts=True),
            Harm("an empty listing", always(NOTHING_LISTED), lists_tables, lasts=True),
            Harm("done, but 409", once_done(refusal(409, "conflict")), is_write),
        ]

    def project(self, url):
        return orders_project(self.folder, f"catalog: {url}")

    def save(self):
        age_lake(Project(self.folder))
        super().save()
        self.saved_catalog = self.catalog()

    def restore(self):
        super().restore()
        with closing(sqlite3.connect(":memory:")) as saved:
            saved.deserialize(self.saved_catalog)
            with closing(sqlite3.connect(self.database)) as catalog:
                saved.backup(catalog)

    def catalog(self):
        return self.database.read_bytes()

    def files(self):
        paths = (path for path in self.folder.glob("lake/**/*") if path.is_file())
        return {f"file://{path}": path.read_bytes() for path in paths}


class S3(Service):
    def __init__(self, folder, request):
        super().__init__(folder)
        self.bucket = request.getfixturevalue("bucket")
        self.url, self.contents = self.bucket.endpoint, {}
        self.io = PyArrowFileIO(self.bucket.for_pyiceberg)
        self.harms = [
            *COMMON_HARMS,
            self.stale(),
            Harm("no such key", always(s3_error(404, "NoSuchKey")), is_read, lasts=True),
            Harm("no such bucket", always(s3_error(404, "NoSuchBucket"))),
            Harm("an empty listing", cut_listing(False), lists_objects),
            Harm("an empty page with no next", cut_listing(True), lists_objects),
            Harm("done, but 412", once_done(s3_error(412, "PreconditionFailed")), is_write),
        ]

    def project(self, url):
        env = self.bucket.env | {"AWS_ENDPOINT_URL": url, "AWS_MAX_ATTEMPTS": "2"}
        return orders_project(self.folder, f"lake: {self.bucket.url('lake')}", env=env)

    def save(self):
        super().save()
        self.saved_files = self.files()

    def restore(self):
        super().restore()
        now = self.files()
        for location in now.keys() | self.saved_files.keys():
            key = location.removeprefix(self.bucket.url(""))
            if location not in self.saved_files:
                self.bucket.client.delete_object(Bucket=self.bucket.name, Key=key)
            elif now.get(location) != self.saved_files[location]:
                self.bucket.put(key, self.saved_files[location])

    def catalog(self):
        return self.bucket.get("lake/catalog.db")

    def files(self):
        tags = {key: each["ETag"] for key, each in self.bucket.objects().items()}
        for key, tag in tags.items():
            if tag not in self.contents:
                self.contents[tag] = self.bucket.get(key)
        return {self.bucket.url(key): self.contents[tag] for key, tag in tags.items()}


def assert_no_live_file_is_gone(service):
    files = service.files()

    def read(location):
        location = re.sub("^file:/+", "file:///", location)
        assert location in files, f"{location} is gone"
        return files[location]

    with closing(sqlite3.connect(":memory:")) as catalog:
        catalog.deserialize(service.catalog())
        tables = catalog.execute("SELECT metadata_location FROM iceberg_tables").fetchall()
    assert len(tables) >= 6
    for (location,) in tables:
        for snapshot in json.loads(read(location))["snapshots"]:
            read(snapshot["manifest-list"])
            for path in service.files_named_by(snapshot["manifest-list"]):
                read(path)


def harming(harm, step, harmed):
    """A rule that harms the first request from `step` on that it fits, and lists it in `harmed`."""
    seen = []

    def rule(request, forward):
        seen.append(request)
        what = f"{request.method} {request.path}"
        if not harmed and len(seen) > step and harm.fits(request):
            harmed.append(what)
        elif not (harm.lasts and what in harmed):
            return forward(request)
        return harm.answer(request, forward)

    return rule


def land(project, number):
    order = {
        "id": number,
        "version": 0,
        "amount": 10 * number,
        "who": ADA if number == 1 else "bob",
    }
    project.land(f"{number}.jsonl", [order, {"id": "bad", "version": number}])


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", [RestCatalog, S3])
@pytest.mark.long
def test_a_wrong_answer_at_one_step(tmp_path, request, kind, command):
    arguments, expected = COMMANDS[command]
    service = kind(tmp_path, request)
    steps = []

    def count(request, forward):
        steps.append(request)
        return forward(request)

    def assert_done():
        assert project.rows(ROWS) == [expected]
        assert_no_live_file_is_gone(service)
        if command == "forget":
            assert [name for name, held in service.files().items() if ADA.encode() in held] == []

    with Proxy(service.url, service.rule) as proxy:
        project = service.project(proxy.url)
        project.edit("podium.yaml", "columns: {", "person: who\n    columns: {who: string, ")
        for number in (1, 2):
            land(project, number)
            project.run()
        if command == "run":
            land(project, 3)
        service.save()
        proxy.rule = count
        project.podium(*arguments)
        trials = [(h, n) for h in service.harms for n, step in enumerate(steps) if h.fits(step)]
        assert_done()
        if TRIALS != "all":
            # By harm first, so that those with few steps get their turn.
            draw = random.Random(f"{SEED} {kind.__name__} {command}")
            harms = [harm for harm in service.harms if any(harm is each for each, _ in trials)]
            draw.shuffle(harms)
            by_harm = [[trial for trial in trials if trial[0] is harm] for harm in harms]
            trials = [draw.choice(by_harm[n % len(by_harm)]) for n in range(int(TRIALS))]

        for harm, step in trials:
            service.restore()
            harmed = []
            proxy.rule = harming(harm, step, harmed)
            result = project.podium(*arguments, code=None)
            proxy.rule = lambda request, forward: forward(request)
            print(f"{harm.name} at step {step}, {harmed}: exit {result.returncode}")
            assert result.returncode in (0, 1), result.stderr
            assert_no_live_file_is_gone(service)
            if result.returncode != 0:
                project.podium(*arguments)
            assert_done()


def test_forget_does_not_take_an_empty_listing_for_no_environments(tmp_path, request):
    service = S3(tmp_path, request)

    def hide_environments(request, forward):
        hides = lists_objects(request) and re.search(
            r"prefix=lake(%2F|/)(env(%2F|/))?(&|$)", request.path
        )
        return cut_listing(False)(request, forward) if hides else forward(request)

    with Proxy(service.url, service.rule) as proxy:
        project = service.project(proxy.url)
        project.edit("podium.yaml", "columns: {", "person: who\n    columns: {who: string, ")
        land(project, 1)
        project.run()
        project.run("--env", "dev")
        proxy.rule = hide_environments
        assert "listing" in project.podium("forget", ADA, "--yes", code=1).stderr
        proxy.rule = service.rule
        project.podium("forget", ADA, "--yes")
        assert [name for name, held in service.files().items() if ADA.encode() in held] == []
