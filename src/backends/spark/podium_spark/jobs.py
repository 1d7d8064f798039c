"""The requests of jobs.h, as Spark jobs."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, types

from podium_spark import sources
from podium_spark.casts import REFUSAL
from podium_spark.fields import fields_of, type_sql
from podium_spark.problems import Failed, Problem, Untranslatable
from podium_spark.session import Session, root_cause, spark_path
from podium_spark.translate import Translator, View, screen

Request = dict[str, Any]


def _conformed(rows: DataFrame, columns: list[types.StructField]) -> DataFrame:
    """With the types that DuckDB gives the same query, and named as in a staged file."""
    given = rows.schema.fields
    if len(given) != len(columns):
        raise Untranslatable(f"it has {len(given)} columns on Spark, and {len(columns)} on DuckDB")
    names = [field.name.lower() for field in given]
    wanted = [column.name.lower() for column in columns]
    by_name = len(set(names)) == len(names) and set(names) == set(wanted)
    casts = []
    for number, column in enumerate(columns):
        place = names.index(wanted[number]) if by_name else number
        if _cast_alters(given[place].dataType, column.dataType):
            raise Untranslatable(
                f"column `{column.name}` is {given[place].dataType.simpleString()} on Spark, "
                f"and is stored as {column.dataType.simpleString()}"
            )
        casts.append(f"CAST(given{place} AS {type_sql(column.dataType)}) AS c{number}")
    return rows.toDF(*(f"given{place}" for place in range(len(given)))).selectExpr(*casts)


def _check_names(rows: DataFrame, columns: list[types.StructField]) -> None:
    """A user's own query may order its columns otherwise, so only their names can match them."""
    given = {name.lower() for name in rows.columns}
    for column in columns:
        if column.name.lower() not in given:
            raise Untranslatable(f"it has no column `{column.name}`, as the model's .sql has")


def _cast_alters(given: types.DataType, wanted: types.DataType) -> bool:
    if isinstance(wanted, types.StringType):
        return not isinstance(given, (types.StringType, types.NullType))
    has_fraction = isinstance(given, types.FractionalType) and getattr(given, "scale", 1) > 0
    return isinstance(wanted, types.IntegralType) and has_fraction


def _gathered(
    rows: DataFrame, columns: list[types.StructField], terms: list[dict[str, str]]
) -> DataFrame:
    """Brings the rows of each partition together, in pieces of a useful size."""
    names = [column.name.lower() for column in columns]
    keys = []
    for term in terms:
        column = f"c{names.index(term['column'].lower())}"
        is_time = term["transform"] != "identity"
        keys.append(f"date_trunc('{term['transform']}', {column})" if is_time else column)
    keyed = rows.selectExpr("*", f"xxhash64({', '.join(keys)}) AS together")
    return keyed.hint("rebalance", "together").drop("together")


class Jobs:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._spark = session.spark
        self._views: set[str] = set()

    def perform(self, request: Request) -> list[str]:
        action = request["action"]
        try:
            if action == "tasks":
                return self.session.run_tasks(request["tasks"])
            {
                "check": self._check,
                "screen": lambda request: screen(request["query"]),
                "stage": self._stage,
                "export": self._export,
                "release": self._release,
            }[action](request)
            return []
        except (PySparkException, Py4JError) as error:
            cause = root_cause(error)
            if action == "check" and isinstance(error, AnalysisException):
                raise Untranslatable(f"Spark says: {cause}") from error
            if "Cannot run program" in str(error):
                raise Problem(
                    f"an executor cannot start Podium: {cause}",
                    "install it on every worker, and set `executor_podium` under `spark`",
                ) from error
            raise Failed(f"a Spark job failed: {cause}") from error

    def _check(self, request: Request) -> None:
        rows: Any = self._rows(request)
        # Spark has by now settled which of an expression's branches suit the types.
        plan = rows._jdf.queryExecution().optimizedPlan().toString()
        if refusal := re.search(re.escape(REFUSAL) + r"([^.]*)\.", plan):
            raise Untranslatable(refusal[1])

    def _stage(self, request: Request) -> None:
        rows = self._rows(request)
        if request["together"]:
            rows = _gathered(rows, fields_of(request["columns"]), request["together"])
        writer = rows.write
        if request["by_last_column"]:
            rows = rows.withColumnRenamed(rows.columns[-1], "podium_shard")
            writer = rows.repartition("podium_shard").write.partitionBy("podium_shard")
        writer.parquet(spark_path(request["folder"]))

    def _export(self, request: Request) -> None:
        rows = self._rows(request).toDF(*(column.name for column in fields_of(request["columns"])))
        rows.write.parquet(spark_path(request["folder"]), compression="zstd")

    def _release(self, _: Request) -> None:
        while self._views:
            self._spark.catalog.dropTempView(self._views.pop())
        self.session.remove_staged()

    def _rows(self, request: Request) -> DataFrame:
        translator = Translator(request["now"], is_users=request["action"] == "check")
        lineage = request["action"] == "check", request["now"]
        for relation in request["relations"]:
            # A view's meaning follows that of the relations before it.
            reads = [view.name for view in translator.views.values()] if "query" in relation else []
            identity = json.dumps([relation, reads, lineage]).encode()
            digest = hashlib.sha256(identity).hexdigest()[:20]
            view = View(f"podium_{digest}", fields_of(relation["columns"]))
            if view.name not in self._views:
                rows = self._relation(relation, translator)
                rows.toDF(*(column.name for column in view.columns)).createTempView(view.name)
                self._views.add(view.name)
            translator.views[relation["name"]] = view
        return self._query(translator.translate(request["query"]), fields_of(request["columns"]))

    def _relation(self, relation: Request, translator: Translator) -> DataFrame:
        columns = fields_of(relation["columns"])
        if "scan" in relation:
            return sources.read_table(self._spark, relation["scan"])
        if "parts" in relation:
            return sources.read_staged(self._spark, relation["parts"], columns)
        if relation["spark_query"] is not None:
            return self._query(translator.adopt(relation["spark_query"]), columns, is_own=True)
        if translator.is_users and not relation["reads_tables"]:
            return sources.unknown_rows(self._spark, columns)
        return self._query(translator.translate(relation["query"]), columns)

    def _query(
        self, sql: str, columns: list[types.StructField], *, is_own: bool = False
    ) -> DataFrame:
        print(sql, flush=True)
        rows = self._spark.sql(sql)
        if is_own:
            _check_names(rows, columns)
        return _conformed(rows, columns)
