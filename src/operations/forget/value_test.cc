#include "operations/forget/value_test.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "inputs/values/json/json.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::operations {
namespace {

using sql::Kind;

class TextTest : public sql::RowFunction {
 public:
  TextTest(TextPredicate test, Kind argument)
      : RowFunction({.parameters = {{argument}}, .result = {Kind::kBoolean}}),
        test_(std::move(test)) {}

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    for (size_t row = 0; row < arguments.rows(); ++row) {
      result.SetInteger(row, !arguments[0].IsNull(row) && test_(arguments[0].Text(row)) ? 1 : 0);
    }
  }

 private:
  TextPredicate test_;
};

bool MayBeJson(std::string_view text) {
  return text.starts_with('{') || text.starts_with('[') || text.starts_with('"');
}

bool HoldsValue(std::string_view text, const TextPredicate& test) {
  if (test(text)) return true;
  if (!MayBeJson(Trim(text))) return false;
  thread_local values::JsonParser parser;
  const values::JsonNode* root = parser.Parse(text);
  if (root == nullptr) return false;
  // Parsing these would end the nodes' life.
  std::vector<std::string> documents;
  for (const values::JsonNode& node : std::span(root, root->descendants + size_t{1})) {
    if (!node.key.empty() && test(node.key)) return true;
    if (node.is_container()) continue;
    if (test(node.text)) return true;
    if (MayBeJson(Trim(node.text))) documents.emplace_back(node.text);
  }
  return std::ranges::any_of(documents, [&](const auto& each) { return HoldsValue(each, test); });
}

bool IsNumber(Kind kind) {
  return kind == Kind::kInteger || kind == Kind::kBigInt || kind == Kind::kFloat ||
         kind == Kind::kDouble || kind == Kind::kDecimal;
}

}  // namespace

Result<std::string> DefineTextTest(sql::Engine& engine, TextPredicate test, Kind argument) {
  return engine.Define(std::make_shared<TextTest>(std::move(test), argument));
}

Result<std::string> DefineValueTest(sql::Engine& engine, TextPredicate test) {
  return DefineTextTest(
      engine, [test = std::move(test)](std::string_view text) { return HoldsValue(text, test); });
}

std::string InAnyColumn(const std::vector<sql::Column>& columns, const std::string& test,
                        Numbers numbers) {
  std::string predicate = "false";
  for (const auto& [name, type] : columns) {
    if (!type.children.empty()) {
      predicate += PODIUM_SQL(" OR {test}(to_json({name})::VARCHAR)", test, sql::QuoteName(name));
    } else if (type.kind == Kind::kVarchar || type.kind == Kind::kUuid ||
               (numbers == Numbers::kTest && IsNumber(type.kind))) {
      predicate += PODIUM_SQL(" OR {test}({name}::VARCHAR)", test, sql::QuoteName(name));
    }
  }
  return Format("({})", predicate);
}

}  // namespace podium::operations
