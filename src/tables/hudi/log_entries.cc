#include "tables/hudi/log_entries.h"

#include <map>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/storage/disk.h"
#include "io/storage/scratch_folder.h"
#include "tables/hudi/avro_types.h"
#include "tables/hudi/avro_values.h"
#include "tables/lake/types/types.h"

namespace podium::formats::hudi {
namespace {

struct Record {
  int64_t group;
  int64_t sequence;
  std::string bytes;
};

/// `rows` has `grp`, `seq`, and `record`, a struct of `fields`.
Result<void> InsertRecords(sql::Engine& engine, const sql::Relation& table, const sql::Type& type,
                           const sql::Relation& rows, const std::vector<sql::Column>& fields) {
  if (sql::FindColumn(fields, kRecordKey) == nullptr)
    return Fail(Code::kCorrupt, "a log block has no record keys");
  std::string deletes = "false";
  if (sql::FindColumn(fields, "_hoodie_is_deleted") != nullptr) {
    deletes += " OR record._hoodie_is_deleted::VARCHAR = 'true'";
  }
  if (sql::FindColumn(fields, "_hoodie_operation") != nullptr) {
    deletes += " OR record._hoodie_operation IN ('D', '-U')";
  }
  // The cast matches members by name, and makes those that an older record lacks null.
  const std::string whole = type.ToSql();
  const std::string query = PODIUM_SQL(R"(
      SELECT grp, seq, record.{kRecordKey}, ({deletes}) IS TRUE, NULL, record::{whole}
      FROM {rows})",
                                       kRecordKey, deletes, whole, rows);
  PODIUM_TRY(engine.executor().Insert(table, query));
  return {};
}

/// Lets go of each record as it is read.
Result<void> InsertAvro(sql::Engine& engine, const sql::Relation& table, const sql::Type& type,
                        const std::string& schema_text, std::vector<Record> records) {
  const auto schema = PODIUM_TRY(iceberg::avro::ParseSchema(schema_text));
  const auto fields = lake::EngineColumns(PODIUM_TRY(FromAvro(*schema)));
  Result<void> status;
  const auto fill = [&](std::span<sql::VectorWriter> out) {
    size_t count = 0;
    for (; count < sql::kBatchRows && !records.empty() && status; ++count, records.pop_back()) {
      out[0].SetInteger(count, records.back().group);
      out[1].SetInteger(count, records.back().sequence);
      iceberg::avro::Decoder decoder(records.back().bytes);
      ReadAvroInto(out[2], count, decoder, *schema);
      if (!decoder.at_end()) decoder.Reject("bytes follow a record");
      status = decoder.status();
    }
    return status ? count : 0;
  };
  const sql::Type record{.kind = sql::Kind::kStruct, .children = fields};
  const sql::Relation rows = PODIUM_TRY(sql::DefineRows(
      engine, {{"grp", {sql::Kind::kBigInt}}, {"seq", {sql::Kind::kBigInt}}, {"record", record}},
      fill));
  if (schema_text == kDeleteSchema) {
    PODIUM_TRY(engine.executor().Insert(
        table,
        PODIUM_SQL("SELECT grp, seq, record.key, true, record.ordering, NULL FROM {rows}", rows)));
  } else {
    PODIUM_TRY(InsertRecords(engine, table, type, rows, fields));
  }
  return status;
}

/// The engine reads Parquet only from files.
Result<void> InsertParquet(sql::Engine& engine, const sql::Relation& table, const sql::Type& type,
                           const Record& file) {
  const storage::ScratchFolder scratch;
  PODIUM_TRY(storage::Disk::Real().CreateFile(scratch.path(), file.bytes));
  const std::string stored = PODIUM_SQL("FROM read_parquet({path}, hive_partitioning = false)",
                                        sql::QuotePath(scratch.path()));
  const sql::Relation rows = PODIUM_RELATION(R"(
      SELECT {group} AS grp, {sequence} + file_row_number AS seq, podium_row AS record
      {stored} AS podium_row)",
                                             file.group, file.sequence, stored);
  return InsertRecords(engine, table, type, rows, PODIUM_TRY(engine.Describe(stored)));
}

}  // namespace

Result<sql::TempTable> LoadLogEntries(sql::Engine& engine, std::vector<GroupBlock> blocks,
                                      const std::vector<sql::Column>& columns) {
  const sql::Type record{.kind = sql::Kind::kStruct, .children = columns};
  const sql::Relation no_rows = sql::EmptyRelation({{"grp", {sql::Kind::kBigInt}},
                                                    {"seq", {sql::Kind::kBigInt}},
                                                    {"key", {sql::Kind::kVarchar}},
                                                    {"deletes", {sql::Kind::kBoolean}},
                                                    {"ordering", {sql::Kind::kVarchar}},
                                                    {"record", record}});
  sql::TempTable table = PODIUM_TRY(sql::TempTable::Create(engine, "log", no_rows.SelectAll()));

  std::map<std::string, std::vector<Record>> by_schema;
  for (size_t number = 0; number < blocks.size(); ++number) {
    auto& [group, block] = blocks[number];
    auto sequence = static_cast<int64_t>(number << 32);
    for (std::string& bytes : block.records) {
      Record entry{group, sequence++, std::move(bytes)};
      if (block.kind == Block::Kind::kParquet) {
        PODIUM_TRY(InsertParquet(engine, table.name(), record, entry));
      } else {
        by_schema[block.schema].push_back(std::move(entry));
      }
    }
  }
  for (auto& [schema, records] : by_schema) {
    PODIUM_TRY(InsertAvro(engine, table.name(), record, schema, std::move(records)));
  }
  return table;
}

}  // namespace podium::formats::hudi
