"""Reads the files that Podium has chosen."""

from __future__ import annotations

from functools import reduce
from typing import Any

from pyspark.sql import DataFrame, SparkSession, types

from podium_spark.fields import fields_of, numbered, type_sql
from podium_spark.session import spark_path


def _read(spark: SparkSession, paths: list[str], schema: types.StructType | str) -> DataFrame:
    # No folder's name is a column, and no path is a pattern.
    reader = spark.read.options(recursiveFileLookup=True, __globPaths__=False)
    return reader.schema(schema).parquet(*map(spark_path, paths))


def read_staged(
    spark: SparkSession, paths: list[str], columns: list[types.StructField]
) -> DataFrame:
    if paths:
        return _read(spark, paths, numbered(columns))
    nulls = (
        f"CAST(NULL AS {type_sql(field.dataType)}) AS {field.name}" for field in numbered(columns)
    )
    return spark.sql(f"SELECT {', '.join(nulls)} WHERE false")


def unknown_rows(spark: SparkSession, columns: list[types.StructField]) -> DataFrame:
    """For planning alone: Spark cannot tell that it is empty."""
    return spark.createDataFrame(spark.sparkContext.emptyRDD(), numbered(columns))


def read_table(spark: SparkSession, scan: dict[str, Any]) -> DataFrame:
    """The rows of table_scan.h, by field id and less those that are deleted."""
    schema = numbered(fields_of(scan["fields"]))
    outputs = [*schema.names, *(["first_position + row_index"] if scan["positions"] else [])]
    frames = []
    for is_whole in (True, False):
        files = {
            place: file
            for place, file in enumerate(scan["files"])
            if (file["words_keep"] is None) == is_whole
        }
        if not files:
            continue
        rows = _read(spark, [file["path"] for file in files.values()], schema)
        if scan["positions"] or not is_whole:
            rows = _with_places(spark, rows, files)
        if not is_whole:
            rows = _without_deleted(spark, rows, scan["words"])
        frames.append(rows.selectExpr(*outputs))
    return reduce(lambda left, right: left.union(right), frames)


def _with_places(spark: SparkSession, rows: DataFrame, files: dict[int, Any]) -> DataFrame:
    if len(files) == 1:
        [(place, file)] = files.items()
        return rows.selectExpr(
            "*",
            "_metadata.row_index",
            f"{place << 32}L AS first_row",
            f"{file['first_position']}L AS first_position",
            f"{bool(file['words_keep'])} AS words_keep",
        )
    values = ", ".join(
        f"('{file['path'].rsplit('/', 1)[1]}', {place << 32}L, {file['first_position']}L, "
        f"{bool(file['words_keep'])})"
        for place, file in files.items()
    )
    facts = spark.sql(f"VALUES {values} AS files(file_name, first_row, first_position, words_keep)")
    located = rows.selectExpr("*", "_metadata.row_index", "_metadata.file_name")
    return located.join(facts.hint("broadcast"), "file_name")


def _without_deleted(spark: SparkSession, rows: DataFrame, paths: list[str]) -> DataFrame:
    words = _read(spark, paths, "c0 BIGINT, c1 BIGINT").toDF("word", "bits")
    return (
        rows.selectExpr("*", "shiftright(first_row + row_index, 6) AS word")
        .join(words, "word", "left")
        .where("(bit_get(coalesce(bits, 0L), CAST(row_index & 63 AS INT)) = 1) = words_keep")
    )
