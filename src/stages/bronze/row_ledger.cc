#include "stages/bronze/row_ledger.h"

#include <map>
#include <ranges>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/cursor.h"
#include "io/sql/function.h"
#include "io/sql/repeats.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"
#include "tables/formats/common.h"
#include "tables/iceberg/bytes.h"
#include "tables/lake/types/types.h"

namespace podium::bronze {
namespace {

using sql::Kind;
using sql::TempTable;

/// Row numbers, by the hash of a file's path.
using Places = std::map<int64_t, lake::RowSet>;

/// The `file` of rows that are in none. They are compared anew each time.
constexpr int64_t kNoFile = 0;

/// A row to its JSON, and a digest that a new column of nulls or another order does not change.
class Describer : public sql::RowFunction {
 public:
  explicit Describer(const std::vector<sql::Column>& columns)
      : RowFunction(
            {.parameters = {std::from_range, columns | std::views::transform(&sql::Column::type)},
             .result = {.kind = Kind::kStruct,
                        .children = {{"data", {Kind::kVarchar}}, {"digest", {Kind::kBlob}}}}}) {
    for (const sql::Column& column : columns) {
      AppendJsonString(keys_.emplace_back(), column.name);
      keys_.back() += ':';
    }
  }

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    std::string json;
    for (size_t row = 0; row < arguments.rows(); ++row) {
      json.clear();
      uint64_t low = 0;
      uint64_t high = 0;
      for (size_t i = 0; i < keys_.size(); ++i) {
        json += i == 0 ? '{' : ',';
        const size_t start = json.size();
        json += keys_[i];
        sql::AppendJson(json, arguments[i], row);
        if (arguments[i].IsNull(row)) continue;
        low += Hash64(std::string_view(json).substr(start), 1);
        high += Hash64(std::string_view(json).substr(start), 2);
      }
      json += '}';
      result.child(0).SetText(row, json);
      result.child(1).SetText(row, iceberg::ToLittleEndian(low) + iceberg::ToLittleEndian(high));
    }
  }

 private:
  std::vector<std::string> keys_;
};

/// (file, place) to whether it is among `places`.
class PlaceFilter : public sql::RowFunction {
 public:
  explicit PlaceFilter(Places places)
      : RowFunction({.parameters = {{Kind::kBigInt}, {Kind::kBigInt}},
                     .result = {Kind::kBoolean},
                     .movable = true}),
        places_(std::move(places)) {}

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    for (size_t row = 0; row < arguments.rows(); ++row) {
      const auto file = places_.find(arguments[0].At<int64_t>(row));
      const auto place = static_cast<uint32_t>(arguments[1].At<int64_t>(row));
      result.SetInteger(row, file != places_.end() && file->second.Contains(place) ? 1 : 0);
    }
  }

 private:
  Places places_;
};

Result<Places> ReadPlaces(sql::Engine& engine, const sql::Relation& ledger) {
  Places places;
  const auto cursor =
      PODIUM_TRY(engine.OpenCursor(PODIUM_SQL("SELECT file, place FROM {ledger}", ledger)));
  while (const sql::Batch* batch = PODIUM_TRY(cursor->Next())) {
    for (size_t row = 0; row < batch->rows(); ++row) {
      places[(*batch)[0].At<int64_t>(row)].Add(static_cast<uint32_t>((*batch)[1].At<int64_t>(row)));
    }
  }
  return places;
}

/// An expression for the struct (data, digest) of a row that has the schema's columns.
Result<std::string> DescribeSql(sql::Engine& engine, const iceberg::Schema& schema) {
  std::vector<sql::Column> columns = lake::EngineColumns(schema);
  for (sql::Column& column : columns) {
    // As text, a time with no zone is not taken for UTC.
    if (column.type.kind == Kind::kTimestamp) column.type = {Kind::kVarchar};
  }
  const std::string describe = PODIUM_TRY(engine.Define(std::make_shared<Describer>(columns)));
  const std::string values = JoinEach(columns, ", ", [](const sql::Column& column) {
    return sql::QuoteName(column.name) + "::" + column.type.ToSql();
  });
  return PODIUM_SQL("{describe}({values})", describe, values);
}

/// A query for (file, place, data, digest, rank) of the rows that are not at `known` places.
/// What is left of `known` has gone.
Result<std::string> ScanNewPlaces(lake::Services services, const formats::OutsideRows& rows,
                                  const std::string& location, Places& known) {
  // Paths are relative, so that the table may move. One given by its metadata file is two up.
  std::string_view folder = location;
  if (folder.ends_with(".json")) folder = formats::FolderOf(formats::FolderOf(folder));
  lake::Slices fresh = rows.slices;
  std::vector<std::string> files;
  for (lake::Slice& slice : fresh) {
    const std::string& path = slice.file->path;
    const auto file = static_cast<int64_t>(
        Hash64(formats::PathUnder(folder, path).value_or(path), slice.file->size_bytes));
    files.push_back(std::to_string(file));
    const lake::RowSet live = slice.rows;
    slice.rows -= known[file];
    known[file] -= live;
  }
  const std::string describe = PODIUM_TRY(DescribeSql(services.engine, rows.schema));
  const sql::Relation scan =
      PODIUM_TRY(lake::ScanSql(services, rows.schema, fresh, lake::Positions::kInclude));
  std::string query = PODIUM_SQL(R"(
      SELECT ([{files}]::BIGINT[])[(_position >> 32) + 1] AS file, _position & 4294967295 AS place,
             _position AS rank, {describe} AS described
      FROM {scan})",
                                 Join(files, ", "), describe, scan);
  if (!rows.loose_rows.empty()) {
    query += PODIUM_SQL(" UNION ALL SELECT {kNoFile}, 0, {INT64_MAX}, {describe} FROM {loose_rows}",
                        kNoFile, INT64_MAX, describe, rows.loose_rows);
  }
  return PODIUM_SQL("SELECT file, place, rank, described.* FROM ({query})", query);
}

}  // namespace

lake::TableName RowLedgerName(const lake::TableName& source) {
  return lake::TableName::Of(TableRole::kLedger, "_" + source.name);
}

lake::Layout RowLedgerLayout() {
  return {.columns = {{"file", {Kind::kBigInt}},
                      {"place", {Kind::kBigInt}},
                      {"digest", {Kind::kBlob}},
                      {"batch", {Kind::kBigInt}},
                      {"record", {Kind::kBigInt}}}};
}

Result<SourceChanges> CompareRows(lake::Services services, const formats::OutsideRows& rows,
                                  const std::string& location, const lake::Table* ledger,
                                  int64_t batch) {
  sql::Engine& engine = services.engine;
  std::vector<sql::Column> columns = RowLedgerLayout().columns;
  columns.push_back({lake::kPosition, {Kind::kBigInt}});
  const sql::Relation listed = ledger != nullptr
                                   ? PODIUM_TRY(ledger->Scan(lake::Positions::kInclude))
                                   : sql::EmptyRelation(columns);
  Places places = PODIUM_TRY(ReadPlaces(engine, listed));
  const sql::DatabaseTables with_row_ids;
  const TempTable fresh = PODIUM_TRY(TempTable::Create(
      engine, "fresh", PODIUM_TRY(ScanNewPlaces(services, rows, location, places))));
  const std::string is_gone =
      PODIUM_TRY(engine.Define(std::make_shared<PlaceFilter>(std::move(places))));
  const TempTable gone = PODIUM_TRY(TempTable::Create(
      engine, "gone", PODIUM_SQL("FROM {listed} WHERE {is_gone}(file, place)", listed, is_gone)));

  // Equal rows are paired off one for one, so a duplicate is neither lost nor doubled.
  const std::string pairs = PODIUM_SQL(R"(
      SELECT fresh_id, _position, batch, record
      FROM (SELECT rowid AS fresh_id, digest, row_number() OVER (PARTITION BY digest) AS copy
            FROM {fresh} WHERE digest IN (SELECT digest FROM {gone}))
      JOIN (SELECT *, row_number() OVER (PARTITION BY digest) AS copy FROM {gone})
      USING (digest, copy))",
                                       fresh, gone);
  const TempTable moves = PODIUM_TRY(TempTable::Create(engine, "moves", pairs));
  const std::string added = PODIUM_SQL(R"(
      WITH numbers AS (
        SELECT fresh_id, batch, record FROM {moves}
        UNION ALL
        SELECT rowid, {batch}, row_number() OVER (ORDER BY rank) FROM {fresh}
        WHERE rowid NOT IN (SELECT fresh_id FROM {moves}))
      SELECT file, place, digest, batch, record, if(batch = {batch}, data, NULL) AS data
      FROM {fresh} fresh JOIN numbers ON fresh.rowid = fresh_id)",
                                       moves, batch, fresh);
  const std::string removed = PODIUM_SQL(
      "SELECT *, _position IN (SELECT _position FROM {moves}) AS moved FROM {gone}", moves, gone);
  return SourceChanges{PODIUM_TRY(TempTable::Create(engine, "added", added)),
                       PODIUM_TRY(TempTable::Create(engine, "removed", removed))};
}

}  // namespace podium::bronze
