"""Templates for DuckDB's text functions and patterns."""

from __future__ import annotations

import re
from typing import Any

from sqlglot import exp

from podium_spark.problems import Untranslatable

_CLASSES = {name: name.capitalize() for name in ("alnum", "alpha", "blank", "digit", "lower")}
_CLASSES |= {"punct": "Punct", "space": "Space", "upper": "Upper", "xdigit": "XDigit"}
_SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def quoted(text: str) -> str:
    """As a literal in a template."""
    return "'" + re.sub(r"['\\{]", lambda found: f"\\u{ord(found[0]):04x}", text) + "'"


def constant(node: Any, of: str) -> str:
    if not isinstance(node, exp.Literal):
        raise Untranslatable(f"{of} must be a constant")
    return str(node.name)


def _java_class(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0] if found[0].startswith("\\") else "\\" + found[0]
    if found[1] not in _CLASSES:
        raise Untranslatable(f"a pattern has {found[0]}")
    return f"\\p{{{_CLASSES[found[1]]}}}"


def _java_pattern(node: Any) -> str:
    """From RE2's syntax. Only `\\n` ends a line, and `$` is the very end."""
    pattern = constant(node, "a pattern")
    if re.search(r"\(\?[a-zA-Z]*[mU]|\\[CQpPv]", pattern):
        raise Untranslatable("a pattern has a flag or an escape that Java reads otherwise")
    java = "(?du)"
    for piece in re.findall(r"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\(\?P<|.", pattern, re.S):
        if piece.startswith("["):
            java += "[" + re.sub(r"\[:(\^?\w+):\]|\\.|[\[&]", _java_class, piece[1:])
        else:
            java += {"$": "\\z", "(?P<": "(?<", "\\s": "[ \\t\\n\\f\\r]"}.get(piece, piece)
    return java


def _refuse_options(node: Any, *known: str) -> None:
    given = {key for key, value in node.args.items() if isinstance(value, exp.Expression)}
    if given - {"this", "expression", *known}:
        raise Untranslatable("a pattern's function has options; put flags such as (?i) inside it")


def matches(node: Any) -> str:
    _refuse_options(node)
    pattern = _java_pattern(node.expression)
    is_whole = isinstance(node, (exp.RegexpFullMatch, exp.SimilarTo))
    anchored = f"\\A(?:{pattern})\\z" if is_whole else pattern
    return f"({{0}} RLIKE {quoted(anchored)})"


def extract_match(node: Any) -> str:
    _refuse_options(node, "group")
    return f"regexp_extract({{0}}, {quoted(_java_pattern(node.expression))}, {{2}})"


def replace_match(node: Any) -> str:
    flags = constant(node.args["modifiers"], "a flag") if node.args.get("modifiers") else ""
    replacement = constant(node.args["replacement"], "`regexp_replace`'s replacement")
    if flags != "g" or re.search(r"\\(?!\d)|\\\d\d", replacement):
        raise Untranslatable("`regexp_replace` needs the flag 'g', and a plain replacement")
    java = re.sub(r"\\(\d)", r"$\1", replacement.replace("$", "\\$"))
    return f"regexp_replace({{0}}, {quoted(_java_pattern(node.expression))}, {quoted(java)})"


def like(node: Any) -> str | None:
    """DuckDB has no escape character unless one is given."""
    if isinstance(node.parent, exp.Escape):
        return None
    word = ("NOT " if node.args.get("negate") else "") + node.key.upper()
    return f"({{0}} {word} replace({{1}}, '\\\\', '\\\\\\\\'))"


def glob(node: Any) -> str:
    pattern = "(?s)^"
    for piece in re.findall(r"\[!?.[^\]]*\]|\\?.", constant(node.expression, "GLOB's pattern")):
        if len(piece) > 2:
            members = re.sub(r"[\[\\&^]", r"\\\g<0>", piece[1:-1])
            pattern += f"[{re.sub('^!', '^', members)}]"
        else:
            pattern += {"*": ".*", "?": "."}.get(piece, f"\\x{{{ord(piece[-1]):x}}}")
    anchored = pattern + "\\z"
    return f"({{0}} RLIKE {quoted(anchored)})"


def trim(node: Any) -> str:
    characters = "{1}" if node.expression is not None else quoted(_SPACES)
    return f"trim({node.args.get('position') or 'BOTH'} {characters} FROM {{0}})"


def cut(node: Any) -> str:
    """DuckDB takes a negative count for what to leave out."""
    return f"{node.key}({{0}}, CAST(if({{1}} < 0, length({{0}}) + {{1}}, {{1}}) AS INT))"


def substring(node: Any) -> str:
    start = node.args["start"]
    if not node.args.get("length"):
        return "substring({0}, CAST({1} AS INT))"
    if not start.is_int or start.to_py() < 1 or node.args["length"].find(exp.Neg):
        raise Untranslatable("`substring` with a length needs a constant start of 1 or more")
    return "substring({0}, {1}, CAST({2} AS INT))"


def from_json(node: Any) -> str:
    steps = node.expression.expressions[1:] if isinstance(node.expression, exp.JSONPath) else [None]
    path = "$"
    for step in steps:
        key = getattr(step, "this", None)
        if isinstance(step, exp.JSONPathKey) and isinstance(key, str) and "'" not in key:
            path += f"['{key}']"
        elif isinstance(step, exp.JSONPathSubscript) and isinstance(key, int) and key >= 0:
            path += f"[{key}]"
        else:
            raise Untranslatable("a JSON path must be a constant, with only keys and indexes")
    node.set("expression", None)
    # Spark would give null for what is not JSON, and the word for JSON's null.
    return f"""CASE WHEN {{0}} IS NOT NULL AND try_parse_json({{0}}) IS NULL
      THEN raise_error('Malformed JSON: ' || left({{0}}, 80))
      WHEN NOT is_variant_null(variant_get(parse_json({{0}}), {quoted(path)}))
      THEN get_json_object({{0}}, {quoted(path)}) END"""
