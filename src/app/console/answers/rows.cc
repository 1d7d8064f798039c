#include "app/console/answers/rows.h"

#include "base/text.h"
#include "io/sql/cursor.h"
#include "io/sql/value_text.h"
#include "operations/query/query.h"
#include "tables/lake/types/types.h"

namespace podium::console {
namespace {

Json ColumnJson(const sql::Column& column) {
  return Json::Object({{"name", column.name},
                       {"type", iceberg::TypeName(lake::StoredType(column.type))},
                       {"is_number", sql::IsNumber(column.type.kind)}});
}

void AppendValues(std::string& out, const sql::Batch& batch, size_t row) {
  out += '[';
  for (size_t i = 0; i < batch.columns(); ++i) {
    if (i > 0) out += ',';
    sql::AppendJson(out, batch[i], row);
  }
  out += ']';
}

}  // namespace

Result<std::vector<Json::Member>> ReadRows(sql::Engine& engine, const std::string& sql,
                                           int64_t most_rows) {
  const auto cursor = PODIUM_TRY(engine.OpenCursor(engine.MakeReadable(sql)));
  std::string values = "[";
  int64_t rows = 0;
  while (rows <= most_rows) {
    const sql::Batch* batch = PODIUM_TRY(cursor->Next());
    if (batch == nullptr) break;
    for (size_t row = 0; row < batch->rows(); ++row) {
      if (++rows > most_rows) break;
      if (rows > 1) values += ',';
      AppendValues(values, *batch, row);
    }
  }
  return std::vector<Json::Member>{{"columns", Json::List(cursor->columns(), ColumnJson)},
                                   {"values", Json::Raw(std::move(values) + "]")},
                                   {"truncated", rows > most_rows}};
}

Result<std::string> Prepare(operations::Session& session, const std::string& sql) {
  return PODIUM_TRY(operations::PrepareQuery(session, sql, {.max_scan_bytes = INT64_MAX})).sql;
}

Result<Json> ReadObjects(operations::Session& session, const std::string& sql) {
  const std::string prepared = PODIUM_TRY(Prepare(session, sql));
  const auto cursor =
      PODIUM_TRY(session.engine().OpenCursor(session.engine().MakeReadable(prepared)));
  std::vector<Json> objects;
  while (const sql::Batch* batch = PODIUM_TRY(cursor->Next())) {
    for (size_t row = 0; row < batch->rows(); ++row) {
      std::string object;
      sql::AppendJsonRow(object, cursor->columns(), *batch, row);
      objects.push_back(Json::Raw(std::move(object)));
    }
  }
  return Json::List(objects);
}

Result<lake::TableName> FindName(const operations::Session& session, const std::string& typed) {
  Result<lake::TableName> name = session.ResolveName(typed);
  if (!name) name.error().code = Code::kNotFound;
  return name;
}

}  // namespace podium::console
