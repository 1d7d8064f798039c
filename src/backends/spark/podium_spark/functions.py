"""The functions and operators that mean the same on Spark, or can be made to.

Any other is refused, since a namesake in Spark may give other results. A template is Spark SQL in
which `{0}`, `{1}`… are the arguments, and `{all}` all of them. tests/interop/test_spark_sql.py
holds each to DuckDB's results.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from podium_spark import casts, texts, times
from podium_spark.casts import as_text, is_text, refuse
from podium_spark.problems import Untranslatable

# SQLGlot renders these as they are.
_SAME = {
    *(exp.And, exp.Or, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Exists, exp.Array),
    *(exp.Count, exp.Sum, exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr),
    *(exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile),
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue),
    *(exp.Struct, exp.Explode, exp.Unnest),
}


def _average(_: Any) -> str:
    # A decimal's sum is scaled to a whole number, so that the quotient is rounded only once.
    return """CASE WHEN typeof(sum({0}){over}) LIKE 'decimal%'
      THEN try_divide(CAST(sum({0}){over} * 1000000 AS DOUBLE), count({0}){over} * 1e6)
      ELSE try_divide(CAST(sum({0}){over} AS DOUBLE), count({0}){over}) END"""


def _quantile(share: str) -> str:
    decimal = refuse("it takes a median or quantile of decimals; cast them to DOUBLE")
    return (
        f"if(typeof(min({{0}}){{over}}) LIKE 'decimal%', {decimal}, "
        f"percentile({{0}}, {share}){{over}})"
    )


def _extreme(node: Any) -> str:
    """DuckDB skips a null value, and puts a null last inside a row."""
    name = "min_by" if isinstance(node, exp.ArgMin) else "max_by"
    key = node.expression
    if isinstance(key, exp.Tuple):
        parts = [each for part in key.expressions for each in (part.is_(exp.null()), part.copy())]
        key.replace(exp.Anonymous(this="row", expressions=parts))
    if node.args.get("count"):
        raise Untranslatable("`arg_min` and `arg_max` take two arguments on Spark")
    return f"{name}({{0}}, if({{0}} IS NULL, NULL, {{1}})){{over}}"


def _collected(node: Any, skips_nulls: bool) -> str:
    """The values of an aggregate's argument as a list, in its ORDER BY. Null if there are none."""
    value, keys = node.this, []
    if isinstance(value, exp.Order):
        value, keys = value.this, value.expressions
    is_distinct = isinstance(value, exp.Distinct)
    descends = {bool(key.args.get("desc")) for key in keys}
    if len(descends) > 1:
        raise Untranslatable("an aggregate's ORDER BY mixes ASC and DESC")
    reverses = True in descends
    members = [
        f"({{{number}}} IS NULL) = {bool(key.args.get('nulls_first')) == reverses}, {{{number}}}"
        for number, key in enumerate(keys, 1)
    ]
    value = value.expressions[0] if is_distinct else value
    # `arguments` will find the value and then the keys.
    node.args = {}
    node.set("expressions", [value, *(key.this for key in keys)])
    gather = "collect_set" if is_distinct else "collect_list"
    entries = f"{gather}(struct({', '.join([*members, '{0} AS value'])})){{over}}"
    values = f"transform(sort_array({entries}, {not reverses}), entry -> entry.value)"
    if skips_nulls:
        values = f"array_compact({values})"
    return f"if(size({values}) = 0, NULL, {values})"


def _joined(node: Any) -> str:
    separator = node.args.get("separator")
    text = texts.quoted(texts.constant(separator, "`string_agg`'s separator") if separator else ",")
    value = node.this.this if isinstance(node.this, exp.Order) else node.this
    if not is_text(value.expressions[0] if isinstance(value, exp.Distinct) else value):
        raise Untranslatable("`string_agg` needs text: cast its argument to VARCHAR")
    return f"array_join({_collected(node, True)}, {text})"


def _round(node: Any) -> str:
    digits = "{1}" if node.args.get("decimals") else "0"
    exact, real = f"round({{0}}, {digits})", casts.round_real("CAST({0} AS DOUBLE)", digits)
    has_real = any(
        part.is_type("double", "float", "unknown") and not isinstance(part, exp.Literal)
        for part in node.this.find_all(exp.Column, exp.Func, exp.Div)
    )
    if not (has_real or node.this.find(exp.Div, exp.Avg)):
        return exact
    return f"if(typeof({{0}}) IN ('double', 'float'), {real}, {exact})"


def _item(node: Any) -> str:
    owner, index = node.this, node.expressions[0]
    if isinstance(index, exp.Slice):
        start, end = index.this, index.expression
        bounds = [
            int(texts.constant(each, "a slice's bound")) if each else None for each in (start, end)
        ]
        if not is_text(owner) or index.args.get("step") or min(filter(None, [*bounds, 1])) < 1:
            raise Untranslatable("it takes a slice that is not of text, or not forwards")
        index.replace(exp.null())
        return (
            f"substring({'{0}' if end is None else f'left({{0}}, {bounds[1]})'}, {bounds[0] or 1})"
        )
    node.set("source_offset", None)
    if owner.is_type("map"):
        return "try_element_at({0}, {1})"
    if owner.is_type("array"):
        return "try_element_at({0}, nullif(CAST({1} AS INT), 0))"
    raise Untranslatable("it takes an item of something that is not clearly a list or map")


def _concatenated(node: Any) -> str:
    parts = [as_text(part, number) for number, part in enumerate(arguments(node))]
    if isinstance(node, exp.DPipe):
        return "concat({all})" if node.this.is_type("array") else f"concat({', '.join(parts)})"
    separator = [] if isinstance(node, exp.ConcatWs) else ["''"]
    return f"concat_ws({', '.join([*separator, *parts])})"


def _series(node: Any) -> str:
    step = node.args.get("step")
    if step is not None and step.find(exp.Neg):
        raise Untranslatable("`generate_series` must count upwards")
    if node.args.get("is_end_exclusive") or not node.args.get("end"):
        raise Untranslatable("`range` has no translation: use generate_series(FIRST, LAST)")
    return "if({0} > {1}, array(), sequence({all}))"


def _not_distinct(node: Any) -> str | None:
    if not (node.this.is_type("map") and node.expression.is_type("map")):
        return None
    same = "(map_entries({0}) <=> map_entries({1}))"
    return same if isinstance(node, exp.NullSafeEQ) else f"(NOT {same})"


def _among(node: Any) -> str | None:
    """As a value, Spark's IN over a query gives false for null. Its NOT IN knows better."""
    clause = node
    while not isinstance(clause.parent, exp.Select):
        clause = clause.parent
    if not node.args.get("query") or clause.arg_key != "expressions":
        return None
    return "CASE WHEN {0} IN {1} THEN true WHEN {0} NOT IN {1} THEN false END"


def _positive(template: str) -> str:
    return f"if({{0}} <= 0, raise_error('cannot take the logarithm of ' || {{0}}), {template})"


def _logarithm(node: Any) -> str:
    base = node.this.name if node.expression is not None else "10"
    if base not in ("2", "10"):
        raise Untranslatable("`log` needs the base 2 or 10")
    template = _positive(f"log{base}({{0}})")
    return template.replace("{0}", "{1}") if node.expression is not None else template


Rule = str | Callable[[Any], str | None]

# By SQLGlot's class, or by DuckDB's name for a function that has none.
_RULES: dict[type | str, Rule] = {
    exp.Cast: casts.cast,
    exp.TryCast: casts.cast,
    exp.NullSafeEQ: _not_distinct,
    exp.NullSafeNEQ: _not_distinct,
    exp.In: lambda node: _among(node) if node.parent_select else None,
    exp.Greatest: "greatest({all})",
    exp.Least: "least({all})",
    # Numbers.
    exp.Add: times.add_or_subtract,
    exp.Sub: times.add_or_subtract,
    exp.Div: "coalesce(try_divide(CAST({0} AS DOUBLE), CAST({1} AS DOUBLE)), "
    "if({1} = 0, {0} * double('inf'), NULL))",
    exp.IntDiv: "if(typeof({0} + {1}) LIKE '%int', {0} DIV nullif({1}, 0), "
    + refuse("it uses // on numbers that are not integers")
    + ")",
    exp.Mod: "try_mod({0}, {1})",
    # Spark ranks these, and DuckDB takes them from the left.
    exp.BitwiseAnd: "({0} & {1})",
    exp.BitwiseOr: "({0} | {1})",
    exp.Abs: "abs({0})",
    exp.Sign: "CAST(sign({0}) AS INT)",
    exp.Round: _round,
    exp.Floor: "if(abs({0}) >= 1e18, {0}, floor({0}))",
    exp.Ceil: "if(abs({0}) >= 1e18, {0}, ceil({0}))",
    exp.Pow: "pow({0}, {1})",
    exp.Sqrt: "if({0} < 0, raise_error('cannot take the square root of ' || {0}), sqrt({0}))",
    exp.Exp: "exp({0})",
    exp.Ln: _positive("ln({0})"),
    exp.Log: _logarithm,
    # Aggregates.
    exp.Avg: _average,
    exp.CountIf: "sum(CAST({0} AS INT)){over}",
    exp.AnyValue: "any_value({0}, true){over}",
    exp.ArgMin: _extreme,
    exp.ArgMax: _extreme,
    exp.ArrayAgg: lambda node: _collected(node, False),
    exp.GroupConcat: _joined,
    exp.Median: _quantile("0.5"),
    exp.PercentileCont: _quantile("{1}"),
    exp.Stddev: "stddev_samp({0}){over}",
    exp.StddevSamp: "stddev_samp({0}){over}",
    exp.StddevPop: "stddev_pop({0}){over}",
    exp.Variance: "var_samp({0}){over}",
    exp.VariancePop: "var_pop({0}){over}",
    # Text.
    exp.DPipe: _concatenated,
    exp.Concat: _concatenated,
    exp.ConcatWs: _concatenated,
    exp.Like: texts.like,
    exp.ILike: texts.like,
    exp.Glob: texts.glob,
    exp.Length: lambda node: "size({0})" if node.this.is_type("array") else "length({0})",
    exp.Lower: "lower({0})",
    exp.Upper: "upper(replace({0}, 'ß', 'ẞ'))",
    exp.Trim: texts.trim,
    exp.Left: texts.cut,
    exp.Right: texts.cut,
    exp.Substring: texts.substring,
    exp.Replace: "replace({all})",
    exp.Pad: lambda node: f"{'lpad' if node.args.get('is_left') else 'rpad'}({{all}})",
    exp.StartsWith: "startswith({0}, {1})",
    exp.EndsWith: "endswith({0}, {1})",
    exp.Contains: "contains({0}, {1})",
    exp.StrPosition: "instr({0}, {1})",
    exp.SplitPart: "split_part({all})",
    exp.Split: "split({0}, '\\\\Q' || {1} || '\\\\E')",
    exp.MD5: "md5({0})",
    exp.SHA2: lambda _: "sha2({0}, 256)",
    exp.RegexpLike: texts.matches,
    exp.RegexpFullMatch: texts.matches,
    exp.SimilarTo: texts.matches,
    exp.RegexpExtract: texts.extract_match,
    exp.RegexpReplace: texts.replace_match,
    exp.JSONExtractScalar: texts.from_json,
    # Lists and maps.
    exp.Bracket: _item,
    exp.GenerateSeries: _series,
    exp.ArraySize: "size({0})",
    exp.ArrayContains: "if({1} IS NULL, NULL, array_contains(array_compact({0}), {1}))",
    exp.MapKeys: "map_keys({0})",
    "map_values": "map_values({0})",
    "map_entries": "map_entries({0})",
    "map_from_entries": "map_from_entries({0})",
    # Times.
    exp.Year: times.PARTS["year"],
    exp.Quarter: times.PARTS["quarter"],
    exp.Month: times.PARTS["month"],
    exp.Week: times.PARTS["week"],
    exp.Day: times.PARTS["day"],
    exp.Hour: times.PARTS["hour"],
    exp.Minute: times.PARTS["minute"],
    exp.Second: times.PARTS["second"],
    exp.DayOfWeek: times.PARTS["dow"],
    exp.DayOfWeekIso: times.PARTS["isodow"],
    exp.DayOfYear: times.PARTS["doy"],
    exp.TimeToUnix: times.PARTS["epoch"],
    exp.Extract: lambda node: times.part(node.this, 1),
    "date_part": lambda node: times.part(node.expressions[0], 1),
    exp.Dayname: "date_format({0}, 'EEEE')",
    exp.Monthname: "date_format({0}, 'MMMM')",
    exp.DateTrunc: times.truncate,
    exp.TimestampTrunc: times.truncate,
    exp.DateDiff: times.difference,
    exp.LastDay: "last_day({0})",
    exp.DateFromParts: "make_date({all})",
    exp.TimeToStr: times.as_text,
    exp.AtTimeZone: lambda node: times.in_zone(node.this, 0, 1),
    "timezone": lambda node: times.in_zone(node.expressions[1], 1, 0),
    "epoch_us": times.EPOCH_US,
    exp.UnixToTime: lambda node: (
        {
            "": "timestamp_seconds({0})",
            "6": "CAST(timestamp_micros({0}) AS TIMESTAMP_NTZ)",
        }.get(node.text("scale"))
        or _refused(node)
    ),
}

# Their values differ between the engines, so only Podium's own SQL may use them.
OWN_RULES: dict[type | str, Rule] = {
    "hash": "(xxhash64({all}) & 9223372036854775807L)",
    "row": lambda node: "named_struct({})".format(
        ", ".join(f"'_{number + 1}', {{{number}}}" for number in range(len(node.expressions)))
    ),
}


def _refused(node: Any) -> str:
    call = re.sub(r'"\w+"\.|"', "", node.sql("duckdb"))
    raise Untranslatable(f"`{call[:80]}` has no translation")


def arguments(node: Any) -> list[Any]:
    """In the order in which SQLGlot declares them, with `this` first."""
    keys = dict.fromkeys(["this", *node.arg_types, "expressions"])
    values = [node.args.get(key) for key in keys if key not in ("to", "unit")]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each for each in flat if isinstance(each, exp.Expression)]


def template(node: Any) -> str | None:
    """None if SQLGlot renders the node well."""
    key = node.name.lower() if isinstance(node, exp.Anonymous) else type(node)
    rule = _RULES.get(key) or OWN_RULES.get(key)
    if rule is None:
        return _refused(node) if isinstance(node, exp.Func) and key not in _SAME else None
    if not isinstance(rule, str):
        return rule(node)
    # An argument that the template does not know, such as a flag, could change the meaning.
    used = {int(number) for number in re.findall(r"\{(\d+)\}", rule)}
    return rule if "{all}" in rule or used == set(range(len(arguments(node)))) else _refused(node)
