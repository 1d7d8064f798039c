"""DuckDB's SQL in Spark's dialect. SQLGlot does most of it; this adds the clauses that it lacks."""

from __future__ import annotations

import hashlib
import itertools
from dataclasses import dataclass, field
from typing import Any

import sqlglot
from pyspark.sql.types import StructField, TimestampType
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

from podium_spark.expressions import render
from podium_spark.fields import type_sql
from podium_spark.functions import OWN_RULES
from podium_spark.problems import Untranslatable

_OUTSIDE_SCANS = ("iceberg_scan", "delta_scan", "hudi_scan")


@dataclass
class View:
    name: str  # In Spark.
    columns: list[StructField]


@dataclass
class Translator:
    now: str
    is_users: bool  # Podium's own SQL may use a little more.
    views: dict[str, View] = field(default_factory=dict)

    def translate(self, sql: str) -> str:
        try:
            if self.is_users:
                screen(sql)
            query, schema = self._parse(sql, "duckdb")
            query = qualify(query, schema=schema, dialect="duckdb", validate_qualify_columns=False)
            for cte in query.find_all(exp.CTE):
                cte.set("materialized", None)
            for union in reversed(list(query.find_all(exp.Union))):
                _align_by_name(union)
            query = annotate_types(query, schema=schema, dialect="duckdb")
            if self.is_users:
                _refuse_ordered_structs(query)
            # Outermost last, and each in a holder so that it can be replaced.
            holder = exp.Paren(this=query)
            for operation in reversed(list(holder.find_all(exp.SetOperation))):
                _compare_maps_as_lists(operation)
            for select in reversed(list(holder.find_all(exp.Select))):
                _simplify(select)
            return render(holder.this)
        except SqlglotError as error:
            raise Untranslatable(f"SQLGlot says: {str(error).splitlines()[0]}") from error

    def adopt(self, sql: str) -> str:
        """Gives a query that is in Spark's dialect the lake's tables and the run's clock."""
        try:
            return str(self._parse(sql, "spark")[0].sql("spark"))
        except SqlglotError as error:
            raise Untranslatable(f"SQLGlot says: {str(error).splitlines()[0]}") from error

    def _parse(self, sql: str, dialect: str) -> tuple[Any, dict[str, Any]]:
        query: Any = sqlglot.parse_one(sql, dialect)
        if not isinstance(query, exp.Query):
            raise Untranslatable("it must be one SELECT")
        schema: dict[str, Any] = {}
        for table in list(query.find_all(exp.Table)):
            if view := self.views.get(_name_of(table)):
                alias = table.args.get("alias") or exp.TableAlias(
                    this=exp.to_identifier(table.name or view.name)
                )
                for key, value in {"catalog": None, "db": None, "alias": alias}.items():
                    table.set(key, value)
                table.set("this", exp.to_identifier(view.name))
                schema[view.name] = {
                    exp.to_identifier(column.name, quoted=True).sql("duckdb"): _type_of(column)
                    for column in view.columns
                }
            elif table.db:
                raise Untranslatable(f"`{table.db}.{table.name}` is not among the model's inputs")
        for column in query.find_all(exp.Column):
            if f"{column.db}.{column.table}".lower() in self.views:
                column.set("db", None)
        for node in list(query.walk()):
            if clock := self._clock(node):
                node.replace(clock)
        return query, schema

    def _clock(self, node: Any) -> Any:
        instant = exp.cast(exp.Literal.string(self.now), "timestamptz")
        if isinstance(node, exp.CurrentDate):
            return exp.cast(exp.Literal.string(self.now[:10]), "date")
        is_now = isinstance(node, exp.Anonymous) and node.name.lower() == "now"
        return instant if is_now or isinstance(node, exp.CurrentTimestamp) else None


def screen(sql: str) -> None:
    """Refuses what a run would otherwise let through from a user. It needs no tables."""
    tokens = sqlglot.tokenize(sql, "duckdb")
    for token, following in itertools.pairwise(tokens):
        # SQLGlot takes `~` for a search, where DuckDB matches the whole text.
        if token.token_type == TokenType.TILDE:
            raise Untranslatable("it uses `~`: write regexp_full_match(TEXT, PATTERN)")
        if token.text.lower() in OWN_RULES and following.token_type == TokenType.L_PAREN:
            raise Untranslatable(f"`{token.text}` has no translation")


def _name_of(table: exp.Table) -> str:
    call = table.this
    if isinstance(call, exp.Anonymous) and call.name.lower() in _OUTSIDE_SCANS:
        digits = hashlib.md5(call.expressions[0].name.encode(), usedforsecurity=False).hexdigest()
        return f"outside.{call.name.lower().removesuffix('scan')}{digits}"
    return f"{table.db}.{table.name}".lstrip(".").lower()


def _type_of(column: StructField) -> Any:
    name = "timestamptz" if column.dataType == TimestampType() else type_sql(column.dataType)
    return exp.DataType.build(name, dialect="spark")


def _refuse_ordered_structs(query: Any) -> None:
    """DuckDB puts a null last inside a row, struct or list, and Spark first."""
    orderings = (exp.Ordered, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Min, exp.Max)
    for node in query.find_all(*orderings, exp.Greatest, exp.Least):
        if isinstance(node.this, exp.Tuple) or node.this.is_type("struct", "array"):
            raise Untranslatable("it puts rows, structs or lists in order: use their parts")


def _select_from(query: Any, outputs: list[Any]) -> exp.Select:
    return exp.select(*outputs, copy=False).from_(query.subquery("_side", copy=False), copy=False)


def _side_column(name: str) -> exp.Column:
    return exp.column(name, "_side", quoted=True)


def _align_by_name(union: exp.Union) -> None:
    if not union.args.get("by_name"):
        return
    union.set("by_name", None)
    sides = {key: union.args[key].unnest() for key in ("this", "expression")}
    names = list(dict.fromkeys(name for side in sides.values() for name in side.named_selects))
    for key, side in sides.items():
        has = set(side.named_selects)
        outputs = [
            exp.alias_(_side_column(name) if name in has else exp.null(), name, quoted=True)
            for name in names
        ]
        union.set(key, _select_from(side, outputs))


def _compare_maps_as_lists(operation: Any) -> None:
    """Spark cannot compare maps."""
    if isinstance(operation, exp.Union) and not operation.args.get("distinct"):
        return
    is_map = [output.is_type("map") for output in operation.selects]
    if not any(is_map):
        return

    def converted(query: Any, function: str) -> exp.Select:
        outputs = []
        for name, wanted in zip(query.named_selects, is_map, strict=True):
            value: Any = _side_column(name)
            if wanted:
                value = exp.Anonymous(this=function, expressions=[value])
            outputs.append(exp.alias_(value, name, quoted=True))
        return _select_from(query, outputs)

    place = operation.replace(exp.null())
    for key in ("this", "expression"):
        operation.set(key, converted(operation.args[key].unnest(), "map_entries"))
    place.replace(converted(operation, "map_from_entries"))


def _simplify(select: Any) -> None:
    _qualify_distinct_on(select)
    own = {
        type(node)
        for node in select.find_all(exp.Explode, exp.Window)
        if node.parent_select is select
    }
    if len(own) > 1:
        # Spark would unnest first.
        raise Untranslatable("it has `unnest` and a window in one SELECT: nest one in the other")
    _inline_windows(select)
    group = select.args.get("group")
    if group is not None and group.args.get("all"):
        keys = [
            output.unalias().copy()
            for output in select.selects
            if output.find(exp.Column) and not output.find(exp.AggFunc, exp.Window)
        ]
        select.set("group", exp.Group(expressions=keys) if keys else None)
    place = select.replace(exp.null())
    place.replace(_hoist_unnest(_filter_outside(select)))


def _without_aliases(select: Any, expression: Any) -> Any:
    """A copy in which the names of outputs are replaced by what they stand for."""
    outputs = {output.alias: output.unalias() for output in select.selects}
    return expression.transform(
        lambda node: (
            outputs[node.name].copy()
            if isinstance(node, exp.Column) and not node.table and node.name in outputs
            else node
        )
    )


def _qualify_distinct_on(select: Any) -> None:
    keys = select.args["distinct"].args.get("on") if select.args.get("distinct") else None
    if keys is None:
        return
    if select.args.get("qualify"):
        raise Untranslatable("it has both DISTINCT ON and QUALIFY")
    order = select.args.get("order")
    first = exp.Window(
        this=exp.RowNumber(),
        partition_by=[_without_aliases(select, key) for key in keys.expressions],
        order=order and _without_aliases(select, order),
        over="OVER",
    )
    select.set("distinct", None)
    select.set("qualify", exp.Qualify(this=first.eq(1)))


def _filter_outside(select: Any) -> Any:
    """QUALIFY becomes a column, and the clauses that follow it move to an outer query."""
    if not select.args.get("qualify"):
        return select
    outputs = [exp.alias_(_side_column(name), name, quoted=True) for name in select.named_selects]
    hidden = [exp.alias_(select.args["qualify"].this, "_qualifies")]
    later = {key: select.args.get(key) for key in ("distinct", "order", "limit", "offset")}
    for number, key in enumerate(later["order"].expressions if later["order"] else []):
        is_output = isinstance(key.this, exp.Column) and not key.this.table
        if key.this.find(exp.Column) and not is_output:
            hidden.append(exp.alias_(_without_aliases(select, key.this), f"_order{number}"))
            key.set("this", _side_column(f"_order{number}"))
    for key in ("qualify", *later):
        select.set(key, None)
    outer = _select_from(select.select(*hidden, copy=False), outputs)
    for key, clause in later.items():
        outer.set(key, clause)
    return outer.where(_side_column("_qualifies"), copy=False)


def _inline_windows(select: exp.Select) -> None:
    named = {window.name.lower(): window for window in select.args.get("windows") or []}
    select.set("windows", None)
    for window in select.find_all(exp.Window):
        while (base := named.get(window.alias.lower())) is not None:
            for key in ("partition_by", "order", "spec"):
                if not window.args.get(key):
                    window.set(key, base.copy().args.get(key))
            window.set("alias", base.copy().args.get("alias"))
        if not window.args.get("order") and isinstance(window.this, exp.RowNumber):
            window.set("order", exp.Order(expressions=[exp.Ordered(this=exp.true())]))


def _hoist_unnest(select: Any) -> Any:
    """Spark takes `unnest` only as a whole output, so what is done to its value moves outward."""
    calls = [call for call in select.find_all(exp.Explode) if call.parent_select is select]
    if len(calls) > 1:
        raise Untranslatable("it has more than one `unnest` in a SELECT")
    if not calls or isinstance(calls[0].parent, exp.Alias):
        return select
    output = calls[0].find_ancestor(exp.Alias)
    if output is None or any(select.args.get(key) for key in ("distinct", "order", "limit")):
        return select
    name = output.alias
    call = calls[0].copy()
    calls[0].replace(_side_column(name))
    around = output.copy()
    output.set("this", call)
    outputs = [around if each == name else _side_column(each) for each in select.named_selects]
    return _select_from(select, outputs)
