#include "console/answers/rows.h"

#include "base/text.h"
#include "engine/cursor.h"
#include "engine/value_text.h"
#include "lake/types.h"
#include "pipeline/query.h"

namespace podium::console {
namespace {

Json ColumnJson(const engine::Column& column) {
  return Json::Object({{"name", column.name},
                       {"type", iceberg::TypeName(lake::StoredType(column.type))},
                       {"is_number", engine::IsNumber(column.type.kind)}});
}

void AppendValues(std::string& out, const engine::Batch& batch, size_t row) {
  out += '[';
  for (size_t i = 0; i < batch.columns(); ++i) {
    if (i > 0) out += ',';
    engine::AppendJson(out, batch[i], row);
  }
  out += ']';
}

}  // namespace

Result<std::vector<Json::Member>> ReadRows(engine::Engine& engine, const std::string& sql,
                                           int64_t most_rows) {
  const auto cursor = PODIUM_TRY(engine.OpenCursor(engine.MakeReadable(sql)));
  std::string values = "[";
  int64_t rows = 0;
  while (rows <= most_rows) {
    const engine::Batch* batch = PODIUM_TRY(cursor->Next());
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

Result<std::string> Prepare(pipeline::Session& session, const std::string& sql) {
  return PODIUM_TRY(pipeline::PrepareQuery(session, sql, {.max_scan_bytes = INT64_MAX})).sql;
}

Result<Json> ReadObjects(pipeline::Session& session, const std::string& sql) {
  const std::string prepared = PODIUM_TRY(Prepare(session, sql));
  const auto cursor =
      PODIUM_TRY(session.engine().OpenCursor(session.engine().MakeReadable(prepared)));
  std::vector<Json> objects;
  while (const engine::Batch* batch = PODIUM_TRY(cursor->Next())) {
    for (size_t row = 0; row < batch->rows(); ++row) {
      std::string object;
      engine::AppendJsonRow(object, cursor->columns(), *batch, row);
      objects.push_back(Json::Raw(std::move(object)));
    }
  }
  return Json::List(objects);
}

Result<lake::TableName> FindName(const pipeline::Session& session, const std::string& typed) {
  Result<lake::TableName> name = session.ResolveName(typed);
  if (!name) name.error().code = Code::kNotFound;
  return name;
}

}  // namespace podium::console
