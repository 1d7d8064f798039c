"""Templates for DuckDB's casts.

They ask Spark for the operand's type, and Spark keeps the one branch that fits while it plans.
"""

from __future__ import annotations

from typing import Any

from sqlglot import exp

from podium_spark.problems import Untranslatable

# Starts the message of a branch that has no translation.
REFUSAL = "Podium cannot translate this for Spark: "

_REAL = "typeof({0}) IN ('double', 'float')"
_AS_DOUBLE = "CAST(CAST({0} AS STRING) AS DOUBLE)"

# Java turns to an exponent sooner than DuckDB does, and spells it differently.
_EXPONENT = "CAST(substring_index(java, 'E', -1) AS INT)"
_REAL_TEXT = f"""transform(array(CAST({{0}} AS STRING)), java -> CASE
  WHEN NOT contains(java, 'E') THEN replace(lower(java), 'infinity', 'inf')
  WHEN {_EXPONENT} BETWEEN -4 AND 15
    THEN regexp_replace(CAST(CAST(java AS DECIMAL(38, 21)) AS STRING), '(?<=[0-9])0+$', '')
  ELSE regexp_replace(substring_index(java, 'E', 1), '[.]0$', '')
    || format_string('e%+03d', {_EXPONENT}) END)[0]"""

_NAMES = {
    "INT128": "DECIMAL(38, 0)",
    "UBIGINT": "DECIMAL(20, 0)",
    "UINT": "BIGINT",
    "USMALLINT": "INT",
    "UTINYINT": "SMALLINT",
    "TIMESTAMPTZ": "TIMESTAMP_LTZ",
}
_INTEGERS = ("TINYINT", "SMALLINT", "INT", "BIGINT", "INT128", "UBIGINT", "UINT", "USMALLINT")
_STORED_AS_TEXT = ("JSON", "UUID", "TIME")


def refuse(reason: str) -> str:
    return f"raise_error('{REFUSAL}{reason}.')"


def is_text(node: Any) -> bool:
    return bool(node.is_string or node.is_type(*exp.DataType.TEXT_TYPES))


def as_text(node: Any, number: int = 0) -> str:
    """The template for argument `number`, which is `node`, as text."""
    if is_text(node) or isinstance(node, exp.Null):
        template = "CAST({0} AS STRING)"
    else:
        nested = refuse("it turns a list, struct, map, interval or blob into text")
        template = f"""CASE WHEN typeof({{0}}) = 'timestamp' THEN CAST({{0}} AS STRING) || '+00'
          WHEN {_REAL} THEN {_REAL_TEXT}
          WHEN typeof({{0}}) RLIKE '^(array|struct|map|interval|binary)' THEN {nested}
          ELSE CAST({{0}} AS STRING) END"""
    return template.replace("{0}", f"{{{number}}}")


def round_real(value: str, digits: str) -> str:
    """DuckDB rounds the binary value, and Spark its shortest decimal spelling."""
    return f"(round({value} * pow(10, {digits})) / pow(10, {digits}))"


def _spark_integer(node: Any) -> Any:
    """For the types inside a list, struct or map."""
    is_integer = isinstance(node, exp.DataType) and node.this.name in (*_INTEGERS, "UTINYINT")
    name = _NAMES.get(node.this.name) if is_integer else None
    return exp.DataType.build(name, dialect="spark") if name else node


def cast(node: Any) -> str:
    value, kind = node.this, node.to.this.name
    name = "STRING" if kind in _STORED_AS_TEXT else _NAMES.get(kind)
    name = name or node.to.transform(_spark_integer).sql("spark")
    word = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
    plain = f"{word}({{0}} AS {name})"
    if isinstance(value, exp.Null):
        return plain
    has_precision = kind.startswith("TIMESTAMP_") or (
        kind.startswith("TIME") and node.to.expressions
    )
    if has_precision or kind in (
        *_STORED_AS_TEXT,
        "INTERVAL",
        "ENUM",
        "USERDEFINED",
        "BIT",
        "TIMETZ",
    ):
        raise Untranslatable(f"it casts to {node.to.sql('duckdb')}")
    if node.to.is_type(*exp.DataType.TEXT_TYPES):
        return as_text(value)
    if kind in _INTEGERS and not value.is_int:
        # Spark would cut the fraction off.
        return f"""CASE WHEN {_REAL} THEN {word}(rint({_AS_DOUBLE}) AS {name})
          WHEN typeof({{0}}) = 'string' OR typeof({{0}}) RLIKE '^decimal.*,[1-9]'
            THEN {word}(round({word}(CAST({{0}} AS STRING) AS DECIMAL(38, 18))) AS {name})
          ELSE {plain} END"""
    if kind == "DECIMAL":
        sizes = node.to.expressions
        rounded = round_real(_AS_DOUBLE, sizes[1].name if len(sizes) > 1 else "0")
        return f"CASE WHEN {_REAL} THEN {word}({rounded} AS {name}) ELSE {plain} END"
    if kind in ("DOUBLE", "FLOAT"):
        # Java takes a closing `d` or `f` for a type.
        text = "regexp_replace(CAST({0} AS STRING), '(?<=[0-9.])[dDfF] *$', '$0 is no number')"
        return f"if(typeof({{0}}) = 'string', {word}({text} AS {name}), {plain})"
    if kind in ("DATE", "TIMESTAMPNTZ", "TIMESTAMPTZ") and not value.is_string:
        # Spark takes a year or a month alone, and no slashes.
        text = "regexp_replace(CAST({0} AS STRING), '^ *([0-9]+)/([0-9]+)/', '$1-$2-')"
        whole = f"if({text} RLIKE '^ *-?[0-9]+-[0-9]+-[0-9]', {text}, {text} || ' is no date')"
        return f"CASE WHEN typeof({{0}}) = 'string' THEN {word}({whole} AS {name}) ELSE {plain} END"
    return plain
