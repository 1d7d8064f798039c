#include "tables/hudi/log_entries.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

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

using iceberg::avro::Node;

struct Record {
  int64_t group;
  int64_t sequence;
  std::string bytes;
};

/// Records that share an Avro schema, as (grp, seq, record). It lets go of each as it is read.
class RecordSource : public sql::RowSource {
 public:
  RecordSource(std::shared_ptr<const Node> schema, std::vector<sql::Column> fields,
               std::vector<Record> records)
      : schema_(std::move(schema)),
        columns_{{"grp", {sql::Kind::kBigInt}},
                 {"seq", {sql::Kind::kBigInt}},
                 {"record", {.kind = sql::Kind::kStruct, .children = std::move(fields)}}},
        records_(std::move(records)) {}

  [[nodiscard]] const std::vector<sql::Column>& columns() const override { return columns_; }
  [[nodiscard]] const Result<void>& status() const { return status_; }

  size_t Fill(std::span<sql::VectorWriter> out) override {
    const std::scoped_lock lock(mutex_);
    size_t count = 0;
    for (; count < sql::kBatchRows && !records_.empty() && status_; ++count) {
      const Record& record = records_.back();
      out[0].SetInteger(count, record.group);
      out[1].SetInteger(count, record.sequence);
      iceberg::avro::Decoder decoder(record.bytes);
      ReadAvroInto(out[2], count, decoder, *schema_);
      if (!decoder.at_end()) decoder.Reject("bytes follow a record");
      status_ = decoder.status();
      records_.pop_back();
    }
    if (records_.empty()) records_.shrink_to_fit();
    return status_ ? count : 0;
  }

 private:
  std::shared_ptr<const Node> schema_;
  std::vector<sql::Column> columns_;
  std::mutex mutex_;
  std::vector<Record> records_;
  Result<void> status_;
};

class Loader {
 public:
  Loader(sql::Engine& engine, const sql::Relation& table, const sql::Type& record)
      : engine_(engine), table_(table), record_type_(record.ToSql()) {}

  Result<void> AddAvro(const std::string& schema_text, std::vector<Record> records) {
    const auto schema = PODIUM_TRY(iceberg::avro::ParseSchema(schema_text));
    const auto fields = lake::EngineColumns(PODIUM_TRY(FromAvro(*schema)));
    const auto source = std::make_shared<RecordSource>(schema, fields, std::move(records));
    const sql::Relation rows = PODIUM_TRY(engine_.Define(source));
    if (schema_text == kDeleteSchema) {
      PODIUM_TRY(engine_.executor().Insert(
          table_, PODIUM_SQL("SELECT grp, seq, record.key, true, record.ordering, NULL FROM {rows}",
                             rows)));
    } else {
      PODIUM_TRY(Insert(rows, fields));
    }
    return source->status();
  }

  /// The engine reads Parquet only from files.
  Result<void> AddParquet(const Record& file) {
    std::error_code ignored;
    const storage::ScratchFolder scratch(std::filesystem::temp_directory_path(ignored));
    PODIUM_TRY(storage::Disk::Real().CreateFile(scratch.path(), file.bytes));
    const std::string stored =
        Format("read_parquet({}, hive_partitioning = false)", sql::QuotePath(scratch.path()));
    return Insert(PODIUM_RELATION(R"(
            SELECT {group} AS grp, {sequence} + file_row_number AS seq, podium_row AS record
            FROM {stored} podium_row)",
                                  file.group, file.sequence, stored),
                  PODIUM_TRY(engine_.Describe("FROM " + stored)));
  }

 private:
  Result<void> Insert(const sql::Relation& rows, const std::vector<sql::Column>& fields) {
    if (sql::FindColumn(fields, kRecordKey) == nullptr) {
      return Fail(Code::kCorrupt, "a log block has no record keys");
    }
    std::string deletes = "false";
    if (sql::FindColumn(fields, "_hoodie_is_deleted") != nullptr) {
      deletes += " OR record._hoodie_is_deleted::VARCHAR = 'true'";
    }
    if (sql::FindColumn(fields, "_hoodie_operation") != nullptr) {
      deletes += " OR record._hoodie_operation IN ('D', '-U')";
    }
    // The cast matches members by name, and makes those that an older record lacks null.
    PODIUM_TRY(
        engine_.executor().Insert(table_, PODIUM_SQL(R"(
        SELECT grp, seq, record.{kRecordKey}, ({deletes}) IS TRUE, NULL, record::{record_type}
        FROM {rows})",
                                                     kRecordKey, deletes, record_type_, rows)));
    return {};
  }

  sql::Engine& engine_;
  const sql::Relation& table_;
  std::string record_type_;
};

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
  Loader loader(engine, table.name(), record);
  std::map<std::string, std::vector<Record>> by_schema;
  for (size_t number = 0; number < blocks.size(); ++number) {
    auto& [group, block] = blocks[number];
    auto sequence = static_cast<int64_t>(number << 32);
    for (std::string& bytes : block.records) {
      Record entry{group, sequence++, std::move(bytes)};
      if (block.kind == Block::Kind::kParquet) {
        PODIUM_TRY(loader.AddParquet(entry));
      } else {
        by_schema[block.schema].push_back(std::move(entry));
      }
    }
  }
  for (auto& [schema, records] : by_schema) PODIUM_TRY(loader.AddAvro(schema, std::move(records)));
  return table;
}

}  // namespace podium::formats::hudi
