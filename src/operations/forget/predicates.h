#pragma once

// Ways to look for ids and values in tables, from SQL.

#include <functional>
#include <set>

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/erased/id_words.h"
#include "tables/lake/table.h"

namespace podium::operations {

using TextPredicate = std::function<bool(std::string_view)>;
using TextSet = std::set<std::string, std::less<>>;

/// Makes `test`, which must be thread-safe, a SQL function of text. Null fails it.
Result<std::string> DefineTextTest(sql::Engine& engine, TextPredicate test,
                                   sql::Kind argument = sql::Kind::kVarchar);

/// Likewise, but text that is JSON also passes if one of its keys or values does, at any depth.
Result<std::string> DefineValueTest(sql::Engine& engine, TextPredicate test);

/// Likewise for whether one of `ids` is a word of the text, for which `counts` holds if given.
Result<std::string> DefineWordTest(sql::Engine& engine, const TextSet& ids,
                                   const bronze::WordTest& counts = {});

inline bool IsDistinctiveWord(const bronze::Word& word) { return bronze::IsDistinctive(word.text); }

enum class Numbers { kSkip, kTest };

/// A predicate: whether such a function holds for a column of text, for the text in a blob, or
/// for a nested column as JSON.
std::string InAnyColumn(const std::vector<sql::Column>& columns, const std::string& test,
                        Numbers numbers = Numbers::kSkip);

Result<bool> HasRowWhere(const lake::Table& table, const std::string& predicate);

/// The values that `query` gives, which are texts and not null.
Result<TextSet> FirstColumn(sql::Engine& engine, const std::string& query);

inline bool HasColumn(const lake::Table& table, const std::string& name) {
  return table.schema().Find(name) != nullptr;
}

}  // namespace podium::operations
