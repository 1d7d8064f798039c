"""Spark's own troubles: a cluster that loses a worker, is not there, or is interrupted."""

import signal
import sys
from pathlib import Path

import pytest
from lake_servers import SECRET
from on_spark import QUICK_JAVA, S3_JARS, Twins, add_to_config, spark_block, standalone
from orders import assert_holds_batches, land, orders_project
from proxy import Downloads, Proxy
from support.podium import BINARY, Project
from support.server import free_port, wait_for
from support.shop import assert_matches_contract, contract_project, land_contract_step

PATIENCE = 600

# The first task to write rows of silver.events takes its worker and executor down before it
# answers. Each worker has a process group of its own.
DOOMED = """#!/bin/sh
task=$(cat)
answer=$(echo "$task" | "{podium}" "$@")
digits=$(printf silver/events/data | od -An -tx1 | tr a-f A-F | tr -d ' \\n')
case $answer in *$digits*) mkdir "{folder}/once" && kill -9 0 ;; esac
echo "$answer"
"""


def log_of(project):
    log = project.folder / ".podium" / "spark.log"
    return log.read_text() if log.exists() else ""


@pytest.mark.long
def test_two_workers_on_s3_with_a_shared_catalog_outlast_the_loss_of_one(
    tmp_path, bucket, database
):
    doomed = tmp_path / "doomed"
    doomed.write_text(DOOMED.format(podium=BINARY, folder=tmp_path))
    doomed.chmod(0o755)
    with standalone(tmp_path, workers=2) as cluster:
        conf = {
            "spark.podium.rowsPerTask": 6,
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": False,
            "spark.executor.memory": "1g",
            "spark.executor.extraJavaOptions": " ".join(QUICK_JAVA),
            "spark.driver.extraClassPath": f"{S3_JARS}/*",
            "spark.executor.extraClassPath": f"{S3_JARS}/*",
            "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",  # noqa: E501
        }
        more = f"\ncatalog: {database}" + spark_block(
            cluster.url, conf, executor_podium=str(doomed)
        )
        twins = Twins(contract_project(tmp_path / "plain"), tmp_path / "mixed", more=more)
        mixed = twins.mixed
        mixed.edit("podium.yaml", "lake: lake", f"lake: {bucket.url('lake')}")
        mixed.env = bucket.env
        [now] = {land_contract_step(project, 1) for project in twins}
        twins.run("embedded", now)

        [now] = {land_contract_step(project, 2) for project in twins}
        mixed.run("--engine", "spark", now=now)
        assert sorted(worker.poll() or 0 for worker in cluster.workers) == [-signal.SIGKILL, 0]
        assert "Lost executor" in log_of(mixed)
        assert SECRET not in log_of(mixed)
        # Hadoop marks the emptied folder with an object of its name.
        assert bucket.objects("lake/.spark").keys() <= {"lake/.spark/"}

    twins.plain.run(now=now)
    twins.run("embedded", now)
    for table in ("silver.events", "gold.daily_revenue", "gold.user_features_realtime"):
        assert_matches_contract(mixed, 2, table)
    [now] = {land_contract_step(project, 3) for project in twins}
    twins.run("embedded", now)


@pytest.mark.long
def test_an_object_is_not_downloaded_again_for_each_task(tmp_path, bucket):
    conf = {
        "spark.podium.rowsPerTask": 1,
        "spark.driver.extraClassPath": f"{S3_JARS}/*",
        "spark.hadoop.fs.s3a.endpoint": bucket.endpoint,
        "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",  # noqa: E501
    }
    settings = f"lake: {bucket.url('lake')}" + spark_block(conf=conf)
    project = orders_project(tmp_path, settings, env=bucket.env)
    land(project, 1)
    project.run("--select", "bronze.orders")
    downloads = Downloads("/bronze/orders/data/")
    with Proxy(bucket.endpoint, downloads) as proxy:
        project.env["AWS_ENDPOINT_URL"] = proxy.url
        project.run("--engine", "spark")
        assert len(downloads.paths) <= 1
        assert_holds_batches(project, 1)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, "bronze: {t: {files: landing/*}}\n")
    project.land("t.jsonl", [{"id": 1}])
    return project


@pytest.mark.parametrize(
    ("settings", "env", "words"),
    [
        ({"python": "no-such-python"}, {}, "cannot start `no-such-python` for Spark"),
        ({"python": "../.deps/build/bin/python"}, {}, "has no pyspark and no sqlglot"),
        ({}, {"JAVA_HOME": "/no/java"}, "Spark needs Java, and there is none in JAVA_HOME"),
        ({"master": "spark://127.0.0.1:PORT"}, {}, "cannot reach Spark's master spark://127.0.0.1"),
        ({"conf": {"spark.sql.session.timeZone": "CET"}}, {}, "must stay UTC"),
        ({"executor_podium": "/no/podium"}, {}, "an executor cannot start Podium"),
    ],
)
def test_a_missing_part_gives_a_short_error(project, settings, env, words):
    block = spark_block(**settings).replace("PORT", str(free_port()))
    add_to_config(project, block.replace("../.deps", str(Path(sys.prefix).parent)))
    project.env = env
    stderr = project.run("--engine", "spark", code=1).stderr
    error = stderr[stderr.index("error:") :]
    assert words in error
    assert len(error.splitlines()) == 2
    assert not list(project.folder.glob("lake/bronze/**/*.parquet"))
    assert project.run().tables["bronze.t"]["action"] == "create"


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rsplit(")", 1)[1].split()[0] != "Z"


def test_ctrl_c_cancels_the_job(project):
    stuck = project.write(
        "stuck", f"#!/bin/sh\necho $PPID > {project.folder}/java\nwhile echo; do sleep 1; done\n"
    )
    stuck.chmod(0o755)
    add_to_config(
        project, spark_block(conf={"spark.my.secret": SECRET}, executor_podium=str(stuck))
    )
    marker = project.folder / "java"
    with project.start("run", "--engine", "spark") as run:
        try:
            wait_for(lambda: marker.exists() and marker.read_text(), "a task to start", PATIENCE)
            assert SECRET not in Path(f"/proc/{int(marker.read_text())}/cmdline").read_text()
            run.send_signal(signal.SIGINT)
            _, stderr = run.communicate(timeout=PATIENCE)
        finally:
            run.kill()
    assert run.returncode == 128 + signal.SIGINT
    assert "Cancelling the Spark job" in stderr
    assert "cancellation of all jobs" in log_of(project)
    assert not is_running(int(marker.read_text()))
    assert not list(project.folder.glob("lake/.spark/*"))
    assert project.run().tables["bronze.t"]["rows_written"] == 1
