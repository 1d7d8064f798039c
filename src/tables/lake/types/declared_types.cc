#include "tables/lake/types/declared_types.h"

#include <functional>

#include "base/text.h"
#include "io/sql/analysis/query_plan.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/lake/stored_keys.h"

namespace podium::lake {
namespace {

using iceberg::Json;
using sql::Column;
using sql::QuoteName;

/// `rows`, with what `convert` makes of each column's quoted name.
template <typename Convert>
sql::Relation Converted(const sql::Relation& rows, const std::vector<Column>& columns,
                        Convert convert) {
  bool changes = false;
  const std::string outputs = JoinEach(columns, ", ", [&](const Column& column) {
    const std::string name = QuoteName(column.name);
    const std::string value = convert(column.name, name);
    changes |= value != name;
    return PODIUM_SQL("{value} AS {name}", value, name);
  });
  return changes ? PODIUM_RELATION("SELECT {outputs} FROM {rows}", outputs, rows) : rows;
}

}  // namespace

Result<DeclaredTypes> DeclaredTypes::Of(sql::Engine& engine, const sql::Relation& rows) {
  const std::vector<Column> columns = PODIUM_TRY(engine.Describe(rows.SelectAll()));
  // Only a plan shows collations. With no rows to give, it is one step that lists its types.
  const std::string plan = PODIUM_TRY(sql::SerializePlan(
      engine, PODIUM_SQL("FROM {rows} LIMIT 0", rows), sql::PlanStage::kOptimized));
  DeclaredTypes types;
  PODIUM_TRY(iceberg::ReadJson(plan, [&](Json& root) {
    if (root.Peek("error").Bool()) root.Reject({Code::kSql, root.Peek("error_message").String()});
    for (const Json& step : root.Peek("plans").Items()) {
      const std::vector<Json> given = step.Peek("return_types").Items();
      if (given.size() != columns.size()) {
        return root.Reject({Code::kSql, "DuckDB's plan does not give the query's types"});
      }
      for (size_t i = 0; i < given.size(); ++i) {
        Entry entry{given[i].Dump(), SpellType(given[i])};
        if (entry.spelling.differs) types.entries_[ToLower(columns[i].name)] = std::move(entry);
      }
    }
  }));
  return types;
}

Result<DeclaredTypes> DeclaredTypes::Of(const Table& table) {
  iceberg::Properties properties;
  RestoreRowProperties(table, properties);
  return Within("the column types of " + table.name().ToString(),
                FromJson(ValueOf(properties, kDeclaredTypesProperty)));
}

Result<DeclaredTypes> DeclaredTypes::FromJson(const std::string& json) {
  DeclaredTypes types;
  if (json.empty()) return types;
  PODIUM_TRY(iceberg::ReadJson(json, [&](Json& root) {
    for (const auto& [column, type] : root.Members()) {
      types.entries_[column] = {type.Dump(), SpellType(type)};
    }
  }));
  return types;
}

std::string DeclaredTypes::ToJson() const {
  if (entries_.empty()) return "";
  iceberg::JsonObject object;
  for (const auto& [column, entry] : entries_) object.Raw(column, entry.json);
  return object.Close();
}

void DeclaredTypes::Copy(const DeclaredTypes& source, const std::string& column,
                         const std::string& as) {
  if (const Entry* entry = source.Find(column)) entries_[ToLower(as)] = *entry;
}

bool DeclaredTypes::IsEncoded(const std::string& column) const {
  const Entry* entry = Find(column);
  return entry != nullptr && entry->spelling.encoded != entry->spelling.declared;
}

bool DeclaredTypes::SortsAsStored(const std::string& column) const {
  const Entry* entry = Find(column);
  return entry == nullptr || !entry->spelling.sorts_otherwise;
}

sql::Relation DeclaredTypes::Encode(const sql::Relation& rows,
                                    const std::vector<Column>& columns) const {
  return Converted(rows, columns, std::bind_front(&DeclaredTypes::EncodeValue, this));
}

sql::Relation DeclaredTypes::Guard(const sql::Relation& rows,
                                   const std::vector<Column>& stored) const {
  std::string cases;
  for (const Column& column : stored) {
    const Entry* entry = Find(column.name);
    if (entry == nullptr || !entry->spelling.may_not_fit) continue;
    const TypeSpelling& type = entry->spelling;
    const std::string value = QuoteName(column.name);
    const std::string stored_type = column.type.ToSql();
    std::string read_back = value;
    for (const std::string& step : {type.encoded, stored_type, type.encoded, type.declared}) {
      read_back = PODIUM_SQL("TRY_CAST({read_back} AS {step})", read_back, step);
    }
    const std::string problem = Format(
        "column `{}` is {}, which is stored as {}, and a value does not fit; cast it to a type "
        "that holds it, such as DECIMAL(38, 0), DOUBLE or VARCHAR",
        column.name, type.declared, stored_type);
    cases += PODIUM_SQL(" WHEN {read_back} IS DISTINCT FROM {value} THEN error({problem})",
                        read_back, value, sql::QuoteText(problem));
  }
  return cases.empty()
             ? rows
             : PODIUM_RELATION("FROM {rows} WHERE CASE{cases} ELSE true END", rows, cases);
}

sql::Relation DeclaredTypes::Restore(const sql::Relation& rows,
                                     const std::vector<Column>& stored) const {
  return Converted(rows, stored, std::bind_front(&DeclaredTypes::RestoreValue, this));
}

std::string DeclaredTypes::RestoreValue(const std::string& column, const std::string& value) const {
  const Entry* entry = Find(column);
  if (entry == nullptr) return value;
  const TypeSpelling& type = entry->spelling;
  const std::string declared = EncodeValue(column, value) + "::" + type.declared;
  // CASE gives its result the collations of all its branches, at any depth.
  return type.is_collated ? PODIUM_SQL("CASE WHEN false THEN {example} ELSE {declared} END",
                                       type.example, declared)
                          : declared;
}

std::string DeclaredTypes::EncodeValue(const std::string& column, const std::string& value) const {
  return IsEncoded(column) ? value + "::" + Find(column)->spelling.encoded : value;
}

const DeclaredTypes::Entry* DeclaredTypes::Find(const std::string& column) const {
  const auto found = entries_.find(ToLower(column));
  return found == entries_.end() ? nullptr : &found->second;
}

Result<sql::Relation> Encoded(sql::Engine& engine, const sql::Relation& rows) {
  const DeclaredTypes types = PODIUM_TRY(DeclaredTypes::Of(engine, rows));
  return types.Encode(rows, PODIUM_TRY(engine.Describe(rows.SelectAll())));
}

Result<sql::Relation> AsDeclared(const Table& table, const sql::Relation& rows) {
  return PODIUM_TRY(DeclaredTypes::Of(table)).Restore(rows, table.columns());
}

}  // namespace podium::lake
