#include "operations/forget/predicates.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "inputs/values/json/json.h"
#include "io/sql/function.h"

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

bool MayBeJson(std::string_view text) { return Trim(text).substr(0, 1).find_first_of("{[\"") == 0; }

bool HoldsValue(std::string_view text, const TextPredicate& test) {
  if (test(text)) return true;
  if (!MayBeJson(text)) return false;
  thread_local values::JsonParser parser;
  const values::JsonNode* root = parser.Parse(text);
  if (root == nullptr) return false;
  // Parsing these would end the nodes' life.
  std::vector<std::string> documents;
  for (const values::JsonNode& node : std::span(root, root->descendants + size_t{1})) {
    if (!node.key.empty() && test(node.key)) return true;
    if (node.is_container()) continue;
    if (test(node.text)) return true;
    if (MayBeJson(node.text)) documents.emplace_back(node.text);
  }
  return std::ranges::any_of(documents, [&](const auto& each) { return HoldsValue(each, test); });
}

}  // namespace

Result<std::string> DefineTextTest(sql::Engine& engine, TextPredicate test, Kind argument) {
  return engine.Define(std::make_shared<TextTest>(std::move(test), argument));
}

Result<std::string> DefineValueTest(sql::Engine& engine, TextPredicate test) {
  return DefineTextTest(
      engine, [test = std::move(test)](std::string_view text) { return HoldsValue(text, test); });
}

Result<std::string> DefineWordTest(sql::Engine& engine, const TextSet& ids,
                                   const bronze::WordTest& counts) {
  std::set<size_t> lengths;
  for (const std::string& id : ids) lengths.insert(id.size());
  return DefineTextTest(engine, [=](std::string_view text) {
    return bronze::HasWord(text, lengths, [&](const bronze::Word& word) {
      return ids.contains(word.text) && (!counts || counts(word));
    });
  });
}

std::string InAnyColumn(const std::vector<sql::Column>& columns, const std::string& test,
                        Numbers numbers) {
  std::string predicate = "false";
  for (const auto& [name, type] : columns) {
    std::string value = sql::QuoteName(name);
    if (!type.children.empty()) {
      value = PODIUM_SQL("to_json({value})", value);
    } else if (type.kind == Kind::kBlob) {
      value = PODIUM_SQL(R"(regexp_replace({value}::VARCHAR, '\\x..', ' ', 'g'))", value);
    } else if (type.kind != Kind::kVarchar && type.kind != Kind::kUuid &&
               (numbers == Numbers::kSkip || !IsNumber(type.kind))) {
      continue;
    }
    predicate += PODIUM_SQL(" OR {test}({value}::VARCHAR)", test, value);
  }
  return "(" + predicate + ")";
}

Result<bool> HasRowWhere(const lake::Table& table, const std::string& predicate) {
  const sql::Relation rows = PODIUM_TRY(table.Scan());
  const std::string query =
      PODIUM_SQL("SELECT 1 FROM {rows} WHERE {predicate} LIMIT 1", rows, predicate);
  return PODIUM_TRY(table.services().engine.Integer(query)) > 0;
}

Result<TextSet> FirstColumn(sql::Engine& engine, const std::string& query) {
  TextSet texts;
  for (auto& row : PODIUM_TRY(engine.Texts(query))) texts.insert(*std::move(row[0]));
  return texts;
}

}  // namespace podium::operations
