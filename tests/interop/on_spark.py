"""Projects that run on Spark, beside a twin that never does."""

import json
import shutil
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import urlopen

import pyspark
from lake_servers import listens, running
from support.podium import NOW, Project
from support.server import free_port

SPARK_JARS = Path(pyspark.__file__).with_name("jars")
S3_JARS = Path(sys.prefix, "share", "podium-s3a")
QUICK_JAVA = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]

# The tables are tiny, so compiling would take most of the time.
QUICK = {
    "spark.driver.extraJavaOptions": " ".join(QUICK_JAVA),
    "spark.sql.codegen.wholeStage": False,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.shuffle.partitions": 2,
}

# Columns that tell the twins apart, whichever engine ran.
OWN_TO_A_LAKE = {"fingerprint", "inode"}


def spark_block(master="local[2]", conf=None, **settings):
    block = {"master": master, "python": sys.executable, "conf": QUICK | (conf or {})} | settings
    return f"\nspark: {json.dumps(block)}\n"


def add_to_config(project, text):
    with (project.folder / "podium.yaml").open("a") as file:
        file.write(text)


def contents(project):
    """Every row of every table but the log of runs, by table."""
    names = [
        table["name"]
        for table in project.report("tables", "--all")
        if table["kind"] == "table" and not table["name"].startswith("meta.")
    ]
    query = " UNION ALL ".join(
        f"SELECT '{name}' AS name, to_json(t)::VARCHAR AS row FROM {name} t" for name in names
    )
    found = {name: [] for name in names}
    for name, text in project.rows(query):
        row = json.loads(text, parse_float=str, parse_constant=str)
        found[name].append({key: value for key, value in row.items() if key not in OWN_TO_A_LAKE})
    return {name: sorted(rows, key=repr) for name, rows in found.items()}


class Twins:
    """`mixed` runs on the engine that a test names, and `plain` always on the embedded one."""

    def __init__(self, plain, folder, rows_per_task=25, more=None):
        shutil.copytree(plain.folder, folder)
        self.plain, self.mixed = plain, Project(folder)
        self.mixed.patience = 1200
        add_to_config(
            self.mixed, more or spark_block(conf={"spark.podium.rowsPerTask": rows_per_task})
        )

    def __iter__(self):
        return iter((self.plain, self.mixed))

    def run(self, engine="spark", now=NOW, code=0):
        """Asserts that both report and store the same."""
        result = self.mixed.run("--engine", engine, now=now, code=code)
        self.assert_agree(self.plain.run(now=now, code=code), result)
        return result

    def assert_agree(self, expected, found):
        assert "warning: upkeep" not in found.stderr
        for name, table in expected.tables.items():
            for key in ("status", "action", "rows_written", "rows_duplicate", "rows_quarantined"):
                assert found.tables[name][key] == table[key], (name, key)
            assert found.tables[name]["notes"] == table["notes"], name
        tables = contents(self.mixed)
        for name, rows in contents(self.plain).items():
            for row, other in zip(rows, tables.pop(name), strict=True):
                assert other == row, name
        assert not tables
        assert not list(self.mixed.folder.glob("lake/.spark/*"))


class Standalone:
    """A master and its workers, each with one core."""

    def __init__(self, folder):
        self.folder, self.port, self.page_port = folder, free_port(), free_port()
        self.url = f"spark://127.0.0.1:{self.port}"
        self.workers = []

    def state(self):
        with urlopen(f"http://127.0.0.1:{self.page_port}/json/", timeout=30) as reply:
            return json.load(reply)

    def daemon(self, name, is_ready, *arguments):
        java = [
            Path(sys.prefix, "lib/jvm/bin/java"),
            *QUICK_JAVA,
            "-Xmx256m",
            "-cp",
            f"{SPARK_JARS}/*",
        ]
        env = {
            "SPARK_HOME": str(SPARK_JARS.parent),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(self.folder),
            "JAVA_HOME": str(Path(sys.prefix, "lib/jvm")),
            "AWS_EC2_METADATA_DISABLED": "true",
            "PATH": "/usr/bin:/bin",
        }
        options = ["-Dspark.master.rest.enabled=false", f"org.apache.spark.deploy.{name}"]
        command = [*java, *options, "--host", "127.0.0.1", *arguments]
        return running(command, is_ready, env=env, start_new_session=True)


@contextmanager
def standalone(folder, workers):
    cluster = Standalone(folder)
    with ExitStack() as stack:
        ports = ["--port", cluster.port, "--webui-port", cluster.page_port]
        stack.enter_context(cluster.daemon("master.Master", lambda: listens(cluster.port), *ports))
        for number in range(workers):
            sizes = ["--cores", 1, "--memory", "1g", "--webui-port", free_port()]
            worker = cluster.daemon(
                "worker.Worker",
                lambda count=number + 1: cluster.state()["aliveworkers"] == count,
                *[*sizes, "--work-dir", folder / f"worker{number}", cluster.url],
            )
            cluster.workers.append(stack.enter_context(worker))
        yield cluster
