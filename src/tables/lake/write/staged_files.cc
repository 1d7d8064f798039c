#include "tables/lake/write/staged_files.h"

#include <filesystem>
#include <map>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/repeats.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/storage/checksum.h"
#include "tables/iceberg/evolution.h"
#include "tables/iceberg/puffin.h"
#include "tables/lake/deletes/delete_file.h"
#include "tables/lake/read/deletion_vector.h"
#include "tables/lake/read/held_files.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/table.h"
#include "tables/lake/types/types.h"
#include "tables/lake/write/parquet_writer.h"
#include "tables/lake/write/partitioner.h"
#include "tables/lake/write/row_lineage.h"

namespace podium::lake {
namespace {

using iceberg::DataFile;

constexpr size_t kMostAutomaticPartitions = 120;
constexpr size_t kMostDeclaredPartitions = 2000;

std::string Compression(const iceberg::TableMetadata& table) {
  return ValueOf(table.properties, "write.parquet.compression-codec") == "snappy" ? "snappy"
                                                                                  : "zstd";
}

std::string CastToSchema(const iceberg::Schema& schema, const std::string& query) {
  const std::string casts = JoinEach(EngineColumns(schema), ", ", [](const sql::Column& column) {
    const std::string type = column.type.ToSql();
    return PODIUM_SQL("{name}::{type} AS {name}", sql::QuoteName(column.name), type);
  });
  return PODIUM_SQL("SELECT {casts} FROM ({query})", casts, query);
}

Result<iceberg::Schema> SchemaInFiles(sql::Engine& engine, const iceberg::TableMetadata& table,
                                      const std::string& query) {
  if (table.format_version < 3) return table.CurrentSchema();
  const std::vector<sql::Column> given =
      PODIUM_TRY(engine.Describe(PODIUM_SQL("FROM ({query})", query)));
  const bool has_lineage = sql::FindColumn(given, kLastUpdated) != nullptr;
  return has_lineage ? WithLineage(table.CurrentSchema()) : table.CurrentSchema();
}

/// Removes what one write leaves in the scratch folder: empty files, and all after a failure.
struct Leftovers {
  ~Leftovers() {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (!entry->path().filename().native().starts_with(prefix)) continue;
      std::error_code ignored;
      std::filesystem::remove_all(entry->path(), ignored);
    }
  }

  const std::string& folder;
  std::string prefix = ".podium-" + RandomUuid();
};

}  // namespace

StagedFiles::StagedFiles(Services services, std::string scratch, Micros instant)
    : services_(services), scratch_(std::move(scratch)), instant_(instant) {}

StagedFiles::~StagedFiles() {
  // A file that stays is an orphan: it wastes space, and no reader sees it.
  for (const std::string& location : locations_) std::ignore = services_.store.Remove(location);
}

Result<std::vector<DataFile>> StagedFiles::WriteRows(iceberg::TableMetadata& table,
                                                     const std::string& query,
                                                     bool automatic_layout,
                                                     const DataFile* sibling) {
  if (services_.engine.executor().Distributes(query)) {
    WriteOrder order{iceberg::SerializeMetadata(table), instant_, automatic_layout};
    if (sibling != nullptr) order.sibling = *sibling;
    return WriteInTasks(table, query, order);
  }
  const iceberg::Schema schema = PODIUM_TRY(SchemaInFiles(services_.engine, table, query));
  const iceberg::PartitionSpec spec =
      sibling != nullptr ? *table.FindSpec(sibling->spec_id) : table.DefaultSpec();
  const Leftovers leftovers{scratch_};
  ParquetJob job{CastToSchema(schema, query), schema, Compression(table), scratch_,
                 leftovers.prefix};
  // The query then runs from a kept plan, which no COPY does.
  std::optional<sql::TempTable> held;
  if (sql::IsRepeating(services_.engine) && sibling == nullptr) {
    held = PODIUM_TRY(sql::TempTable::Create(services_.engine, "written", job.query));
    if (held->rows() == 0) return std::vector<DataFile>();
    job.query = held->name().SelectAll();
  }
  std::vector<iceberg::Partition> partitions;
  job.one_ordered_file = sibling != nullptr;
  if (!spec.fields.empty() && sibling == nullptr) {
    const size_t limit = automatic_layout ? kMostAutomaticPartitions : kMostDeclaredPartitions;
    job.group_by = PODIUM_TRY(NumberPartitions(services_.engine, spec, schema, limit, partitions));
    job.many_groups = !automatic_layout;
  }

  std::vector<WrittenFile> written = PODIUM_TRY(WriteParquet(services_.engine, job));
  std::vector<DataFile> files;
  std::vector<storage::NewFile> finished;
  for (auto& [local_path, group, file] : written) {
    std::string folders;
    if (spec.fields.empty() || group == kOverflowPartition) {
      file.spec_id = spec.fields.empty() ? spec.id : iceberg::UnpartitionedSpecId(table);
    } else {
      file.spec_id = spec.id;
      file.partition = sibling != nullptr ? sibling->partition : partitions.at(group);
      // Hudi's readers list one folder.
      if (!IsPublishedAs(table, "hudi")) {
        folders = iceberg::PartitionFolders(spec, schema, file.partition);
      }
    }
    file.path = Format("{}/data/{}{}-0_0-0-0_{}.parquet", table.location, folders,
                       PODIUM_TRY(storage::UuidForFile(local_path)), InstantDigits(instant_));
    finished.push_back({.location = file.path, .local_path = local_path});
    files.push_back(std::move(file));
  }
  PODIUM_TRY(Place(finished));
  if (held && files.size() == 1)
    PODIUM_TRY(HoldWrittenFile(services_.engine, schema, files[0], *held));
  return files;
}

Result<std::vector<DataFile>> StagedFiles::WriteInTasks(iceberg::TableMetadata& table,
                                                        const std::string& query,
                                                        const WriteOrder& order) {
  auto& distributed = dynamic_cast<DistributedFiles&>(services_.engine.executor());
  std::vector<DataFile> files = PODIUM_TRY(distributed.Write(table, query, order));
  for (const DataFile& file : files) {
    locations_.push_back(file.path);
    // A task has added this spec to its own copy of the table.
    if (table.FindSpec(file.spec_id) == nullptr) {
      PODIUM_CHECK(iceberg::UnpartitionedSpecId(table) == file.spec_id);
    }
  }
  return files;
}

Result<std::vector<DataFile>> StagedFiles::WriteDeletes(const iceberg::TableMetadata& table,
                                                        const Slices& deleted) {
  std::map<std::string, std::pair<DataFile, RowsByPath>> partitions;
  for (const Slice& slice : deleted) {
    auto& [file, rows] = partitions[PartitionOf(*slice.file)];
    file.spec_id = slice.file->spec_id;
    file.partition = slice.file->partition;
    file.record_count += slice.rows.size();
    rows[slice.file->path] = slice.rows;
  }
  std::vector<DataFile> files;
  std::vector<storage::NewFile> encoded;
  for (auto& [key, partition] : partitions) {
    auto& [file, rows] = partition;
    std::string bytes = EncodeDeleteFile(rows, Compression(table));
    file.content = DataFile::Content::kPositionDeletes;
    file.path =
        Format("{}/deletes/{}-deletes.parquet", table.location, storage::UuidForBytes(bytes));
    file.size_bytes = std::ssize(bytes);
    // Whole paths as bounds tell readers which data files it can apply to.
    file.lower_bounds[iceberg::kDeleteFilePathId] = rows.begin()->first;
    file.upper_bounds[iceberg::kDeleteFilePathId] = rows.rbegin()->first;
    encoded.push_back({.location = file.path, .bytes = std::move(bytes)});
    files.push_back(std::move(file));
  }
  PODIUM_TRY(Place(encoded));
  return files;
}

Result<DataFile> StagedFiles::WriteVector(const iceberg::TableMetadata& table,
                                          const Slice& survivors) {
  const RowSet deleted = survivors.OtherRows();
  iceberg::PuffinFile puffin =
      iceberg::WrapDeletionVector(EncodeDeletionVector(deleted), deleted.size(), *survivors.file);
  puffin.description.path = Format("{}/deletes/{}-deletes.puffin", table.location, RandomUuid());
  locations_.push_back(puffin.description.path);
  PODIUM_TRY(services_.store.Write(puffin.description.path, puffin.bytes));
  return std::move(puffin.description);
}

void StagedFiles::Discard(const std::string& location) {
  if (std::erase(locations_, location) > 0) std::ignore = services_.store.Remove(location);
}

Result<void> StagedFiles::Place(const std::vector<storage::NewFile>& files) {
  for (const storage::NewFile& file : files) locations_.push_back(file.location);
  return services_.store.WriteAll(files);
}

}  // namespace podium::lake
