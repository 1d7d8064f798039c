#include "io/sql/analysis/sql_analysis.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "io/sql/clock.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {
namespace {

using Json = nlohmann::json;

using Names = std::set<std::string>;

/// A TRY cannot see the parameters of the lambdas around it, and silently reads a column of the
/// same name. Finds such a use. `hidden` are those of `bound` that a TRY lies between.
std::optional<std::string> ParameterUnderTry(const Json& node, Names bound, Names hidden) {
  if (!node.is_structured()) return {};
  const auto is = [&](const char* key, const char* value) {
    return node.contains(key) && node[key] == value;
  };
  const auto name_of = [](const Json& column) {
    return ToLower(column["column_names"][0].get<std::string>());
  };
  if (is("class", "COLUMN_REF") && hidden.contains(name_of(node))) return name_of(node);
  if (is("type", "OPERATOR_TRY") || is("function_name", "safe_try")) hidden = bound;
  if (is("class", "LAMBDA")) {
    for (const Json& parameter : node["lhs"].value("children", Json::array({node["lhs"]}))) {
      // `->` also reads JSON.
      if (!parameter.contains("column_names") || node["expr"]["class"] == "CONSTANT") continue;
      hidden.erase(*bound.insert(name_of(parameter)).first);
    }
  }
  for (const Json& child : node) {
    if (auto found = ParameterUnderTry(child, bound, hidden)) return found;
  }
  return {};
}

/// Gathers facts from the tree that `json_serialize_sql` gives.
class FactFinder {
 public:
  explicit FactFinder(size_t prefix_length) : prefix_length_(prefix_length) {}

  SqlFacts Find(const Json& tree) && {
    Visit(tree);
    for (auto* mentions : {&facts_.tables, &facts_.functions, &facts_.columns}) {
      std::ranges::stable_sort(*mentions, {}, &Mention::offset);
    }
    return std::move(facts_);
  }

 private:
  void Visit(const Json& node) {
    if (!node.is_structured()) return;
    const size_t outer_names = with_names_.size();
    if (node.is_object()) {
      if (node.contains("cte_map")) VisitWithClause(node["cte_map"]["map"]);
      Note(node);
    }
    for (auto child = node.begin(); child != node.end(); ++child) {
      const std::string key = node.is_object() ? child.key() : "";
      // A recursive query knows its own name only after its UNION.
      const bool recurses = key == "right" && node.contains("cte_name");
      if (recurses) with_names_.push_back(ToLower(TextOf(node, "cte_name")));
      if (key != "cte_map") Visit(*child);
      if (recurses) with_names_.pop_back();
    }
    with_names_.resize(outer_names);
  }

  void VisitWithClause(const Json& entries) {
    for (const Json& entry : entries) {
      Visit(entry["value"]);
      with_names_.push_back(ToLower(TextOf(entry, "key")));
    }
  }

  void Note(const Json& node) {
    const std::string type = TextOf(node, "type");
    const std::string expression = TextOf(node, "class");
    if (type == "BASE_TABLE") NoteTable(node);
    if (type == "TABLE_FUNCTION") {
      facts_.table_functions.push_back({"", ToLower(TextOf(node["function"], "function_name")),
                                        OffsetOf(node), SoleLiteral(node["function"])});
    }
    if (expression == "SUBQUERY") facts_.has_subquery = true;
    if (expression == "WINDOW") facts_.has_window = true;
    if (expression == "COLUMN_REF") NoteColumn(node);
    if (expression == "FUNCTION" || expression == "WINDOW") NoteFunction(node);
  }

  void NoteTable(const Json& node) {
    Mention table{TextOf(node, "schema_name"), TextOf(node, "table_name"), OffsetOf(node)};
    if (table.qualifier.empty() && std::ranges::contains(with_names_, ToLower(table.name))) return;
    const std::string catalog = TextOf(node, "catalog_name");
    if (!catalog.empty()) table.qualifier = catalog + "." + table.qualifier;
    facts_.tables.push_back(std::move(table));
  }

  void NoteColumn(const Json& node) {
    auto parts = node["column_names"].get<std::vector<std::string>>();
    Mention column{"", parts.back(), OffsetOf(node)};
    parts.pop_back();
    column.qualifier = Join(parts, ".");
    const bool is_clock = parts.empty() && IsClockKeyword(ToLower(column.name));
    (is_clock ? facts_.clock_reads : facts_.columns).push_back(std::move(column));
  }

  void NoteFunction(const Json& node) {
    const Mention function{"", ToLower(TextOf(node, "function_name")), OffsetOf(node)};
    const bool is_age_today = function.name == "age" && node["children"].size() == 1;
    if (is_age_today || IsClockFunction(function.name)) facts_.clock_reads.push_back(function);
    facts_.functions.push_back(function);
  }

  static std::string SoleLiteral(const Json& call) {
    const auto arguments = call.find("children");
    if (arguments == call.end() || arguments->size() != 1) return "";
    const Json& argument = arguments->front();
    return TextOf(argument, "class") == "CONSTANT" ? TextOf(argument["value"], "value") : "";
  }

  static std::string TextOf(const Json& node, const char* key) {
    const auto found = node.find(key);
    return found != node.end() && found->is_string() ? found->get<std::string>() : "";
  }

  [[nodiscard]] size_t OffsetOf(const Json& node) const {
    const uint64_t location = node.value("query_location", UINT64_MAX);
    return location == UINT64_MAX || location < prefix_length_ ? 0 : location - prefix_length_;
  }

  size_t prefix_length_;
  std::vector<std::string> with_names_;
  SqlFacts facts_;
};

/// The parser counts characters, where everything else counts bytes.
size_t ByteOffset(std::string_view text, size_t characters) {
  size_t offset = 0;
  for (; offset < text.size(); ++offset) {
    const bool starts_character = (static_cast<unsigned char>(text[offset]) & 0xC0) != 0x80;
    if (starts_character && characters-- == 0) break;
  }
  return offset;
}

/// The tree of the one SELECT that is `prefix` followed by `sql`.
std::expected<Json, SyntaxError> Parse(Engine& engine, std::string_view prefix,
                                       std::string_view sql) {
  const std::string statement = std::string(prefix) + std::string(sql);
  if (statement.contains('\0')) {
    return std::unexpected(SyntaxError{"the SQL holds a NUL byte", "save it as UTF-8, not UTF-16"});
  }
  const auto rows = engine.Memo<const TextRows>("parse " + statement, [&] {
    return engine.Texts(PODIUM_SQL("SELECT json_serialize_sql({statement})", QuoteText(statement)));
  });
  if (!rows) return std::unexpected(SyntaxError{rows.error().message, "save the file as UTF-8"});

  Json tree = Json::parse((*rows)->at(0).at(0).value_or(""), nullptr, false);
  if (!tree.is_object()) {
    // DuckDB writes a constant such as 1e999 as a bare word.
    return std::unexpected(SyntaxError{"the SQL holds a number that is out of range", ""});
  }
  if (tree.value("error_type", "") == "not implemented") {
    return std::unexpected(SyntaxError{"this is not a SELECT",
                                       "write one SELECT; a PIVOT must list its values with IN"});
  }
  if (tree.value("error", false)) {
    const size_t at =
        ByteOffset(statement, std::strtoull(tree.value("position", "0").c_str(), nullptr, 10));
    const size_t last = std::min(sql.find_last_not_of(" \t\r\n"), sql.size());
    return std::unexpected(SyntaxError{tree.value("error_message", "syntax error"), "",
                                       std::min(at - std::min(at, prefix.size()), last)});
  }
  if (tree["statements"].size() != 1) {
    return std::unexpected(SyntaxError{Format("expected one SELECT, but found {}",
                                              Counted(tree["statements"].size(), "statement")),
                                       "use WITH for intermediate steps"});
  }
  if (const auto name = ParameterUnderTry(tree, {}, {})) {
    return std::unexpected(
        SyntaxError{.message = Format("TRY cannot read `{}`, which is a lambda's parameter", *name),
                    .hint = "use TRY_CAST, or put the TRY around the whole call",
                    .would_run = true});
  }
  return std::move(tree["statements"][0]["node"]);
}

using Form = ExpressionTree::Form;

std::optional<ExpressionTree> ConstantOf(const Json& constant) {
  if (constant.value("is_null", false)) return ExpressionTree();
  const Json& value = constant.at("value");
  const std::string type = constant.at("type").at("id");
  if (type == "VARCHAR") return ExpressionTree{Form::kText, value};
  // `IS TRUE` has such a constant. It is given as the parser gives a written TRUE.
  if (value.is_boolean()) {
    const ExpressionTree word{Form::kText, value.get<bool>() ? "t" : "f"};
    return ExpressionTree{.form = Form::kCall, .text = "CAST BOOLEAN", .operands = {word}};
  }
  if (!value.is_number()) return std::nullopt;
  const int scale = type == "DECIMAL" ? constant.at("type").at("type_info").value("scale", 0) : 0;
  return ExpressionTree{.form = Form::kNumber, .number = value.get<double>() / std::pow(10, scale)};
}

std::vector<const Json*> OperandsOf(const Json& node) {
  std::vector<const Json*> operands;
  if (node.contains("case_checks")) {
    for (const Json& check : node["case_checks"]) {
      operands.insert(operands.end(), {&check.at("when_expr"), &check.at("then_expr")});
    }
  }
  for (const char* key : {"else_expr", "child", "left", "right", "input", "lower", "upper"}) {
    if (node.contains(key)) operands.push_back(&node[key]);
  }
  if (node.contains("children")) {
    for (const Json& child : node["children"]) operands.push_back(&child);
  }
  return operands;
}

std::optional<ExpressionTree> TreeOf(const Json& node) {
  const std::string kind = node.value("class", "");
  if (kind == "CONSTANT") return ConstantOf(node.at("value"));
  if (kind == "COLUMN_REF") {
    const auto names = node.at("column_names").get<std::vector<std::string>>();
    return ExpressionTree{Form::kColumn, ToLower(Join(names, "."))};
  }
  ExpressionTree call{Form::kCall, node.value("type", "")};
  if (kind == "FUNCTION") {
    // In `item.name.lower()`, the first operand is parsed as a schema.
    if (!node.value("schema", "").empty() && node["schema"] != "main") return std::nullopt;
    call.text = ToLower(node.value("function_name", ""));
  } else if (kind == "CAST") {
    call.text = "CAST " + node.at("cast_type").value("id", "");
  } else if (kind != "OPERATOR" && kind != "COMPARISON" && kind != "CONJUNCTION" &&
             kind != "CASE" && kind != "BETWEEN") {
    return std::nullopt;
  }
  for (const Json* operand : OperandsOf(node)) {
    std::optional<ExpressionTree> tree = TreeOf(*operand);
    if (!tree) return std::nullopt;
    call.operands.push_back(*std::move(tree));
  }
  return call;
}

}  // namespace

std::expected<SqlFacts, SyntaxError> AnalyzeQuery(Engine& engine, std::string_view sql) {
  return FactFinder(0).Find(PODIUM_TRY(Parse(engine, "", sql)));
}

std::expected<SqlFacts, SyntaxError> AnalyzeExpression(Engine& engine, std::string_view sql) {
  // Only a lone expression parses both bare and in parentheses.
  constexpr std::string_view kPrefix = "SELECT ";
  const Json tree = PODIUM_TRY(Parse(engine, kPrefix, sql));
  PODIUM_TRY(Parse(engine, "SELECT (", std::string_view(Enclose(sql)).substr(1)));
  if (!tree.contains("select_list") || tree["select_list"].size() != 1) {
    return std::unexpected(SyntaxError{"expected one expression", "join conditions with AND"});
  }
  return FactFinder(kPrefix.size()).Find(tree);
}

std::optional<ExpressionTree> ParseExpression(Engine& engine, std::string_view sql) {
  const std::expected<Json, SyntaxError> query = Parse(engine, "SELECT ", Enclose(sql));
  return query && query->contains("select_list") ? TreeOf(query->at("select_list").at(0))
                                                 : std::nullopt;
}

}  // namespace podium::sql
