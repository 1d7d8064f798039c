#include "tables/lake/read/encoded_scan.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/lake/types/types.h"

namespace podium::lake {
namespace {

sql::RowCodec CodecWithPositions(std::vector<sql::Column> columns) {
  for (int place = 0; sql::Column& column : columns) column.name = Format("column_{}", ++place);
  columns.insert(columns.begin(), {kPosition, {sql::Kind::kBigInt}});
  return sql::RowCodec::For(columns);
}

}  // namespace

EncodedScan::EncodedScan(const iceberg::Schema& schema)
    : columns_(EngineColumns(schema)), codec_(CodecWithPositions(columns_)) {}

sql::Relation EncodedScan::Share(sql::Engine& engine, std::shared_ptr<const sql::EncodedRows> rows,
                                 Positions positions) const {
  std::string outputs = JoinEach(columns_, ", ", [place = 0](const sql::Column& column) mutable {
    return Format("column_{} AS {}", ++place, sql::QuoteName(column.name));
  });
  if (positions == Positions::kInclude) outputs += Format(", {}", kPosition);
  const auto shared = std::make_shared<const sql::EncodedTable>(codec_, std::move(rows));
  engine.Keep(shared);
  return PODIUM_RELATION("SELECT {outputs} FROM {relation}", outputs, shared->relation());
}

}  // namespace podium::lake
