#pragma once

#include <string>

#include "base/text.h"
#include "tables/hudi/avro_types.h"
#include "tables/hudi/merge.h"
#include "tables/lake/types/types.h"

namespace podium::formats::hudi {

/// Loads a log block of one record, whose one value has the Avro `type`, and gives that as text.
inline Result<std::string> LoadValue(sql::Engine& engine, std::string_view type,
                                     std::string_view value) {
  const std::string schema = Format(
      R"({{"type":"record","fields":[{{"name":"{}","type":"string"}},{{"name":"v","type":{}}}]}})",
      kRecordKey, type);
  const auto avro = PODIUM_TRY(iceberg::avro::ParseSchema(schema));
  const std::vector<sql::Column> columns = lake::EngineColumns(PODIUM_TRY(FromAvro(*avro)));
  const Block block{.schema = schema, .records = {Format("\2k{}", value)}};
  const sql::TempTable entries = PODIUM_TRY(LoadLogEntries(engine, {{0, block}}, columns));
  const sql::TextRows rows =
      PODIUM_TRY(engine.Texts("SELECT record.v::VARCHAR FROM " + entries.name().text()));
  return rows.at(0).at(0).value_or("null");
}

}  // namespace podium::formats::hudi
