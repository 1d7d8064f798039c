#include "tables/hudi/merge.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/function.h"
#include "io/sql/repeats.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/storage/disk.h"
#include "io/storage/scratch_folder.h"
#include "tables/formats/common.h"
#include "tables/hudi/avro_types.h"
#include "tables/hudi/avro_values.h"
#include "tables/lake/types/types.h"

namespace podium::formats::hudi {
namespace {

using sql::TempTable;

/// One ordering column, as SQL that compares alike in base files, log records and deletes.
struct Order {
  std::string of_base;
  std::string of_log;
};

Result<Order> OrderBy(const MergeRules& rules, const iceberg::Schema& schema,
                      const std::string& name) {
  const iceberg::Field* column = schema.Find(name);
  if (column == nullptr || column->type.IsNested()) {
    return Unsupported(
        Format("logs ordered by `{}`, which is not a plain column", Abbreviate(name, 60)));
  }
  const auto field = std::ranges::find(rules.schema.children, name, &iceberg::avro::Child::name);
  const std::string& logical = WithoutNull(*field->node).logical_type;
  const bool is_time = logical == "date" || logical.contains("time");
  const auto comparable = [&](const std::string& value) {
    if (logical == "date") return Format("({} - DATE '1970-01-01')", value);
    if (!is_time) return value;
    return Format("epoch_{}({})", logical.ends_with("millis") ? "ms" : "us", value);
  };
  const std::string quoted = sql::QuoteName(name);
  std::string of_delete = "NULL";
  if (rules.ordering.columns.size() == 1) {
    of_delete = "ordering::" + (is_time ? "BIGINT" : lake::EngineType(column->type).ToSql());
  }
  return Order{comparable("base." + quoted),
               Format("coalesce({}, {})", comparable("record." + quoted), of_delete)};
}

/// (grp, key, seq, deletes) for each key whose base row, if it has one, loses to a log entry.
/// A delete with no order of its own ends all that came before it, and loses to all that follows.
Result<TempTable> FindWinners(sql::Engine& engine, const MergeRules& rules,
                              const iceberg::Schema& schema, const sql::Relation& entries,
                              const sql::Relation& base) {
  std::string of_base;
  std::string of_log;
  std::string order;
  for (size_t i = 0; i < rules.ordering.columns.size(); ++i) {
    const Order column = PODIUM_TRY(OrderBy(rules, schema, rules.ordering.columns[i]));
    of_base += ", " + column.of_base;
    of_log += PODIUM_SQL(", {of_log} AS order_{i}", column.of_log, i);
    order += PODIUM_SQL("order_{i} DESC NULLS LAST, ", i);
  }
  const std::string query = PODIUM_SQL(
      R"(WITH versions AS (
           SELECT grp, key, seq, deletes, record IS NULL AND ordering IS NULL AS resets{of_log}
           FROM {entries}
           UNION ALL
           SELECT base._position >> 32, base.{kRecordKey}, -1, false, false{of_base}
           FROM {base} base SEMI JOIN {entries} entry
             ON entry.grp = base._position >> 32 AND entry.key = base.{kRecordKey}),
         candidates AS (
           FROM versions
           QUALIFY seq >= max(if(resets, seq, -1)) OVER (PARTITION BY grp, key))
         SELECT grp, key, seq, deletes FROM candidates
         QUALIFY row_number() OVER (PARTITION BY grp, key ORDER BY resets, {order}seq DESC) = 1
             AND seq >= 0)",
      of_log, entries, kRecordKey, of_base, base, order);
  return TempTable::Create(engine, "winners", query);
}

/// Likewise where only log entries compete. Each in turn takes the place of the winner so far,
/// unless that is a record with a greater order.
Result<TempTable> FindWinnersOfLogs(sql::Engine& engine, const MergeRules& rules,
                                    const iceberg::Schema& schema, const sql::Relation& entries) {
  const Order order = PODIUM_TRY(OrderBy(rules, schema, rules.ordering.columns.front()));
  const std::string query = PODIUM_SQL(
      R"(SELECT grp, key, winner.seq, winner.deletes FROM (
           SELECT grp, key, list_reduce(
             list(struct_pack(seq, deletes, place := {of_log}) ORDER BY seq),
             lambda held, later: if(NOT held.deletes AND held.place > later.place, held, later)
           ) AS winner
           FROM {entries} GROUP BY grp, key))",
      order.of_log, entries);
  return TempTable::Create(engine, "winners", query);
}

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

Result<void> MergeLogs(lake::Services services, const MergeRules& rules,
                       std::vector<GroupBlock> blocks, OutsideRows& rows) {
  std::set<int64_t> groups;
  for (const GroupBlock& block : blocks) groups.insert(block.group);
  lake::Slices with_logs = rows.slices;
  std::erase_if(with_logs,
                [&](const lake::Slice& slice) { return !groups.contains(slice.number); });
  iceberg::Schema keyed = rows.schema;
  keyed.fields.push_back({0, kRecordKey, {iceberg::Kind::kString}});
  const sql::Relation base =
      PODIUM_TRY(lake::ScanSql(services, keyed, with_logs, lake::Positions::kInclude));

  sql::Engine& engine = services.engine;
  const TempTable entries =
      PODIUM_TRY(LoadLogEntries(engine, std::move(blocks), lake::EngineColumns(rows.schema)));
  const TempTable found =
      PODIUM_TRY(rules.ordering.is_of_logs_alone
                     ? FindWinnersOfLogs(engine, rules, rows.schema, entries.name())
                     : FindWinners(engine, rules, rows.schema, entries.name(), base));

  const sql::Relation& winners = found.name();
  lake::RowsByFile superseded;
  PODIUM_TRY(lake::ReadPositions(engine,
                                 PODIUM_SQL(R"(
      SELECT base._position FROM {base} base SEMI JOIN {winners} winner
        ON winner.grp = base._position >> 32 AND winner.key = base.{kRecordKey})",
                                            base, winners, kRecordKey),
                                 superseded));
  for (const auto& [number, lost] : superseded) rows.slices[number].rows -= lost;

  rows.loose_rows = rules.loose_rows;
  return engine.Execute(PODIUM_SQL(R"(
      CREATE OR REPLACE TABLE {loose_rows} AS
      SELECT record.* FROM {name} WHERE NOT deletes AND seq IN (SELECT seq FROM {winners}))",
                                   rows.loose_rows, entries.name(), winners));
}

Result<sql::TempTable> LoadLogEntries(sql::Engine& engine, std::vector<GroupBlock> blocks,
                                      const std::vector<sql::Column>& columns) {
  const sql::Type record{.kind = sql::Kind::kStruct, .children = columns};
  const sql::Relation no_rows = sql::EmptyRelation({{"grp", {sql::Kind::kBigInt}},
                                                    {"seq", {sql::Kind::kBigInt}},
                                                    {"key", {sql::Kind::kVarchar}},
                                                    {"deletes", {sql::Kind::kBoolean}},
                                                    {"ordering", {sql::Kind::kVarchar}},
                                                    {"record", record}});
  const sql::DatabaseTables with_casts;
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
