"""Columns and their types, as Podium describes them."""

from __future__ import annotations

from typing import TypedDict

from pyspark.sql import types


class Field(TypedDict):
    id: int
    name: str
    type: str  # Iceberg's name for it.
    fields: list[Field]


_SCALARS: dict[str, types.DataType] = {
    "boolean": types.BooleanType(),
    "int": types.IntegerType(),
    "long": types.LongType(),
    "float": types.FloatType(),
    "double": types.DoubleType(),
    "date": types.DateType(),
    "timestamp": types.TimestampNTZType(),
    "timestamptz": types.TimestampType(),
    "string": types.StringType(),
    "binary": types.BinaryType(),
}


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def spark_type(field: Field, with_ids: bool = False) -> types.DataType:
    kind, parts = field["type"], field["fields"]
    if kind == "struct":
        return struct_of(parts, with_ids)
    if kind == "list":
        return types.ArrayType(spark_type(parts[0], with_ids))
    if kind == "map":
        return types.MapType(spark_type(parts[0], with_ids), spark_type(parts[1], with_ids))
    if kind.startswith("decimal"):
        return types.DecimalType(*map(int, kind[len("decimal(") : -1].split(",")))
    return _SCALARS[kind]


def struct_of(fields: list[Field], with_ids: bool = False) -> types.StructType:
    """With ids, Parquet's columns are found by them and not by name."""
    return types.StructType(
        [
            types.StructField(
                field["name"],
                spark_type(field, with_ids),
                metadata={"parquet.field.id": field["id"]} if with_ids else None,
            )
            for field in fields
        ]
    )


def type_sql(field: Field) -> str:
    kind, parts = field["type"], field["fields"]
    if kind == "struct":
        return f"STRUCT<{', '.join(quote(part['name']) + ': ' + type_sql(part) for part in parts)}>"
    if parts:
        return f"{'ARRAY' if kind == 'list' else 'MAP'}<{', '.join(map(type_sql, parts))}>"
    return "TIMESTAMP_LTZ" if kind == "timestamptz" else spark_type(field).simpleString()


def numbered(fields: list[Field]) -> list[Field]:
    """As a staged file names them."""
    return [{**field, "name": f"c{number}"} for number, field in enumerate(fields)]
