"""Columns and their types. Podium describes them in the JSON of Spark's own schemas."""

from __future__ import annotations

from typing import Any

from pyspark.sql import types
from pyspark.sql.types import StructField, StructType


def fields_of(schema: dict[str, Any]) -> list[StructField]:
    return StructType.fromJson(schema).fields


def type_sql(kind: types.DataType) -> str:
    if isinstance(kind, StructType):
        members = (f"`{each.name.replace('`', '``')}`: {type_sql(each.dataType)}" for each in kind)
        return f"STRUCT<{', '.join(members)}>"
    if isinstance(kind, types.ArrayType):
        return f"ARRAY<{type_sql(kind.elementType)}>"
    if isinstance(kind, types.MapType):
        return f"MAP<{type_sql(kind.keyType)}, {type_sql(kind.valueType)}>"
    return "TIMESTAMP_LTZ" if isinstance(kind, types.TimestampType) else kind.simpleString()


def numbered(fields: list[StructField]) -> StructType:
    """As a staged file names them."""
    return StructType(
        [StructField(f"c{n}", each.dataType, True, each.metadata) for n, each in enumerate(fields)]
    )
