"""Templates for DuckDB's dates and times. The session's zone is UTC on both engines."""

from __future__ import annotations

import re
from typing import Any

from sqlglot import exp

from podium_spark.problems import Untranslatable

EPOCH_US = "unix_micros(CAST({0} AS TIMESTAMP_LTZ))"

PARTS = {
    "year": "year({0})",
    "quarter": "quarter({0})",
    "month": "month({0})",
    "week": "weekofyear({0})",
    "day": "day({0})",
    "hour": "hour({0})",
    "minute": "minute({0})",
    "second": "second({0})",
    "dow": "(dayofweek({0}) - 1)",
    "isodow": "(weekday({0}) + 1)",
    "doy": "dayofyear({0})",
    "epoch": f"(CAST({EPOCH_US} AS DOUBLE) / 1e6)",
}

_SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_SPECIFIERS = {
    **{"%Y": "yyyy", "%y": "yy", "%m": "MM", "%d": "dd", "%j": "DDD"},
    **{"%H": "HH", "%I": "hh", "%M": "mm", "%S": "ss", "%f": "SSSSSS", "%p": "a"},
    **{"%a": "EEE", "%A": "EEEE", "%b": "MMM", "%B": "MMMM"},
}


def _unit(node: Any, known: Any) -> str:
    unit = str(node.name).lower().removesuffix("s") if node is not None else ""
    unit = {"dayofweek": "dow", "dayofweekiso": "isodow", "dayofyear": "doy"}.get(unit, unit)
    if unit not in known or isinstance(node, exp.Column):
        raise Untranslatable(f"it uses the date part `{unit}` in a way that Spark lacks")
    return unit


def part(node: Any, number: int) -> str:
    return PARTS[_unit(node, PARTS)].replace("{0}", f"{{{number}}}")


def has_zone(node: Any) -> bool:
    if node.is_type("timestamptz", "timestampltz"):
        return True
    if node.is_type("timestamp", "timestampntz", "date"):
        return False
    raise Untranslatable("a time's type is unclear: cast it to TIMESTAMP or TIMESTAMPTZ")


def truncate(node: Any) -> str:
    unit = _unit(node.args.get("unit"), [*_SECONDS, *_MONTHS, "week"])
    truncated = f"date_trunc('{unit}', {{0}})"
    is_local = node.this.is_type("timestamp", "timestampntz", "date")
    return f"CAST({truncated} AS TIMESTAMP_NTZ)" if is_local else truncated


def difference(node: Any) -> str:
    """DuckDB counts the boundaries between two times, and Spark whole units."""
    unit = _unit(node.args.get("unit"), [*_SECONDS, *_MONTHS])
    if unit in _MONTHS:
        count = f"((year({{0}}) * 12L + month({{0}}) - 1) DIV {_MONTHS[unit]})"
    else:
        count = f"(unix_seconds(date_trunc('{unit}', {{0}})) DIV {_SECONDS[unit]})"
    return f"({count} - {count.replace('{0}', '{1}')})"


def in_zone(time: Any, number: int, zone: int) -> str:
    local = f"CAST({{{number}}} AS TIMESTAMP_NTZ)"
    if has_zone(time):
        return f"convert_timezone('UTC', {{{zone}}}, {local})"
    # Of an hour that comes twice, DuckDB takes the second and Spark the first.
    first = f"convert_timezone({{{zone}}}, 'UTC', {local})"
    second = f"{first} + INTERVAL 1 HOUR"
    repeats = f"convert_timezone('UTC', {{{zone}}}, {second}) = {local}"
    return f"CAST(if({repeats}, {second}, {first}) AS TIMESTAMP_LTZ)"


def as_text(node: Any) -> str:
    pattern = node.args["format"]
    if not pattern.is_string or re.search(r"['\\{}]", pattern.name):
        raise Untranslatable("`strftime` needs a plain format, in quotes")
    pieces = []
    for piece in re.findall(r"%.?|[^%]+", pattern.name):
        if piece.startswith("%") and piece not in _SPECIFIERS:
            raise Untranslatable(f"`strftime` has `{piece}` in its format")
        java = _SPECIFIERS.get(piece)
        pieces.append(f"date_format({{0}}, '{java}')" if java else f"'{piece}'")
    return f"if({{0}} IS NULL, NULL, concat({', '.join(pieces)}))"


def add_or_subtract(node: Any) -> str | None:
    sign = "+" if isinstance(node, exp.Add) else "-"
    if not node.this.is_type("date"):
        return None
    if node.expression.is_type("date"):
        return "CAST(datediff({0}, {1}) AS BIGINT)"
    if node.expression.is_type("interval"):
        return f"(CAST({{0}} AS TIMESTAMP_NTZ) {sign} {{1}})"
    return None
