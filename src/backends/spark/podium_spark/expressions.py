"""Renders a query for Spark, with DuckDB's meaning for each function and operator."""

from __future__ import annotations

import re
from typing import Any

from sqlglot import exp
from sqlglot.errors import ErrorLevel

from podium_spark import functions
from podium_spark.problems import Untranslatable

_UNSUPPORTED: dict[type, str] = {
    exp.Collate: "COLLATE",
    exp.Columns: "COLUMNS()",
    exp.Pivot: "PIVOT",
    exp.PositionalColumn: "a column's number, such as #1",
    exp.TableSample: "SAMPLE",
}


def render(query: Any) -> str:
    """`query` is qualified, has its types, and is used up."""
    holder = exp.Paren(this=query)
    _rewrite(query)
    return _sql(holder.this)


def _sql(node: Any) -> str:
    return str(node.sql("spark", copy=False, comments=False, unsupported_level=ErrorLevel.RAISE))


def _rewrite(node: Any) -> None:
    """A call's FILTER and OVER go wherever its template says `{over}`."""
    call = node
    while isinstance(call, (exp.Filter, exp.Window)):
        call = call.this
    template = _template(call)
    if template is None or (call is not node and "{over}" not in template):
        for child in list(node.iter_expressions()):
            _rewrite(child)
        return

    for child in list(call.iter_expressions()):
        _rewrite(child)
    arguments = [_operand(each) for each in functions.arguments(call)]
    over = ""
    place = node.replace(exp.null())
    if call is not node:
        call.replace(exp.Var(this="_"))
        _rewrite(node)
        over = _sql(node).removeprefix("_")
    values = {"over": over, "all": ", ".join(arguments)}
    values |= {str(number): argument for number, argument in enumerate(arguments)}
    text = re.sub(r"\{(\d+|over|all)\}", lambda found: values[found[1]], template)
    place.replace(exp.Var(this=text))


def _operand(node: Any) -> str:
    is_compound = isinstance(node, (exp.Binary, exp.Unary, exp.Predicate, exp.Select))
    return f"({_sql(node)})" if is_compound else _sql(node)


def _template(node: Any) -> str | None:
    """None leaves the node to SQLGlot."""
    if name := _UNSUPPORTED.get(type(node)):
        raise Untranslatable(f"it uses {name}")
    if isinstance(node, exp.Join) and node.method.upper() in ("ASOF", "POSITIONAL"):
        raise Untranslatable(f"it uses {node.method.upper()} JOIN")
    if isinstance(node, exp.With) and node.args.get("recursive"):
        raise Untranslatable("it uses WITH RECURSIVE")
    return functions.template(node)
