"""Starts and ends the Spark session."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import socket
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyspark
from pyspark.sql import SparkSession

from podium_spark.problems import Problem

# The results depend on these, so a project cannot change them.
FIXED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.allowHashOnMapType": "true",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parquet.fieldId.read.enabled": "true",
    "spark.sql.parquet.fieldId.write.enabled": "false",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.writeLegacyFormat": "false",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.debug.maxToStringFields": "1000000",
    # In Spark 4.1 this rule breaks some plans that read one relation twice.
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer."
    "RemoveRedundantAliases",
    # Version 2 can leave the rows of a lost task beside those of its second attempt.
    "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "1",
}

DEFAULTS = {
    "spark.app.name": "podium",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    "spark.podium.rowsPerTask": "1000000",
    "spark.podium.executorWaitSeconds": "120",
}

ON_ONE_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}

# How Hadoop reaches each of Podium's object stores, by scheme. The session fills it in.
_STORES: dict[str, dict[str, Any]] = {}


def spark_path(path: str) -> str:
    scheme, _, rest = path.partition("://")
    return f"{_STORES[scheme]['hadoop_scheme']}://{rest}" if scheme in _STORES else "file:" + path


def root_cause(error: BaseException) -> str:
    """One line out of a Java stack trace."""
    text = str(error)
    causes = re.findall(r"^(?:Caused by)?: (\S+(?:Exception|Error)\b.*)", text, re.MULTILINE)
    line = causes[-1] if causes else text.strip().split("\n")[0]
    line = re.sub(r"^.*most recent failure: .*?\): ", "", line)
    return re.sub(r"^(\w+\.)+|\s*SQLSTATE: .*", "", line)[:500]


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if shutil.which(str(Path(home, "bin", "java")) if home else "java") is None:
        where = f"in JAVA_HOME, which is {home}" if home else "on PATH"
        raise Problem(f"Spark needs Java, and there is none {where}", "install Java 17 or 21")


def _check_master(master: str) -> None:
    """Spark would try for a minute."""
    if not master.startswith("spark://"):
        return
    cause = ""
    for address in master.removeprefix("spark://").split(","):
        try:
            url = urlsplit("//" + address)
            socket.create_connection((url.hostname, url.port or 7077), timeout=10).close()
            return
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
    raise Problem(f"cannot reach Spark's master {master}: {cause}", "check `master` under `spark`")


def _settings(master: str | None, own: dict[str, str]) -> dict[str, str]:
    for key, value in FIXED.items():
        if own.get(key, value) != value:
            raise Problem(f"`{key}` must stay {value}, or results would differ", "remove it")
    if stray := [key for key in own if not key.startswith("spark.")]:
        raise Problem(f"Spark would ignore `{stray[0]}`", "Hadoop's settings start `spark.hadoop.`")
    for key in DEFAULTS:
        if key.startswith("spark.podium.") and not re.fullmatch(
            r"[1-9]\d{0,11}", own.get(key, "1")
        ):
            raise Problem(f"`{key}` must be a whole number above 0", "correct it in podium.yaml")
    settings = dict(DEFAULTS)
    for store in _STORES.values():
        settings |= {f"spark.hadoop.{key}": value for key, value in store["settings"].items()}
    if master is not None:
        settings["spark.master"] = master
        settings |= ON_ONE_MACHINE if master.startswith("local") else {}
    return settings | own | FIXED


def _pass_to_java(settings: dict[str, str], file: Path) -> None:
    """PySpark would put them, secrets too, on a command line that any user can read."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\\s=:#!]", lambda found: f"\\u{ord(found[0]):04x}", text)

    lines = (f"{escaped(key)}={escaped(value)}\n" for key, value in settings.items())
    file.write_text("".join(lines), encoding="utf-8")
    own = os.environ.get("PYSPARK_SUBMIT_ARGS", "pyspark-shell")
    arguments = shlex.join(["--properties-file", str(file), "--load-spark-defaults"])
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"{arguments} {own}"


class Session:
    """Reaches Java directly where PySpark would need Python on the executors."""

    def __init__(self, request: dict[str, Any], private_folder: Path) -> None:
        if int(pyspark.__version__.split(".")[0]) < 4:
            raise Problem(f"Podium needs Spark 4, not {pyspark.__version__}", "upgrade pyspark")
        _STORES.update({store["scheme"]: store for store in request["stores"]})
        self._settings = _settings(request["master"], request["conf"])
        self._staging = spark_path(request["staging"])
        self._task_command = request["task_command"]
        _check_java()
        _check_master(request["master"] or "")
        _pass_to_java(self._settings, private_folder / "spark.properties")
        try:
            self.spark = SparkSession.builder.getOrCreate()
        except Exception as error:
            raise Problem(f"Spark did not start: {root_cause(error)}") from error
        self._context: Any = self.spark.sparkContext

    def wait_until_ready(self) -> list[str]:
        """Gives the rows and the threads of a task."""
        try:
            self._file_system()
        except Exception as error:
            hint = "; ".join(sorted({store["hint"] for store in _STORES.values()}))
            raise Problem(f"Spark cannot open the lake: {root_cause(error)}", hint) from error
        conf = self.spark.conf
        patience = int(self._settings["spark.podium.executorWaitSeconds"])
        deadline = time.monotonic() + patience
        has_own = self._context.master.startswith("local")
        grows = conf.get("spark.dynamicAllocation.enabled", "false") == "true"
        while not (
            has_own or grows or self._context._jsc.sc().getExecutorMemoryStatus().size() > 1
        ):
            if time.monotonic() > deadline:
                raise Problem(
                    f"{self._context.master} gave no executor in {patience} seconds",
                    "check that its workers are up, and have the cores and memory asked for",
                )
            time.sleep(0.2)
        return [self._settings["spark.podium.rowsPerTask"], str(conf.get("spark.task.cpus", "1"))]

    def run_tasks(self, tasks: list[str]) -> list[str]:
        """Gives each line to the podium program on an executor, and gives the answers in order."""
        # Credentials from anywhere else, such as a role, are each machine's own affair.
        names = {name for store in _STORES.values() for name in store["variables"]}
        variables = {name: os.environ[name] for name in names if name in os.environ}
        lines = self._context._jsc.parallelize(tasks, len(tasks))
        answers = lines.pipe(self._task_command, variables).collect()
        return str(self._context._jvm.java.lang.String.join("\t", answers)).split("\t")

    def remove_staged(self) -> None:
        files, folder = self._file_system()
        files.delete(folder, True)

    def close(self) -> None:
        self._context.cancelAllJobs()
        java = self._context._gateway.proc
        self.spark.stop()
        try:
            self.remove_staged()
        finally:
            java.stdin.close()
            java.wait(30)

    def _file_system(self) -> tuple[Any, Any]:
        if not hasattr(self, "_hadoop"):
            folder = self._context._jvm.org.apache.hadoop.fs.Path(self._staging)
            self._hadoop = folder.getFileSystem(self._context._jsc.hadoopConfiguration()), folder
        return self._hadoop
