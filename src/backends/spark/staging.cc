#include "backends/spark/staging.h"

#include <filesystem>

#include "base/random.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/storage/object_service.h"
#include "io/storage/scratch_folder.h"
#include "tables/lake/types/types.h"

namespace podium::spark {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kShardFolder = "/podium_shard=";

std::string PathList(std::span<const Part> parts) {
  return "[" + JoinEach(parts, ", ", [](auto& part) { return sql::QuotePath(part.path); }) + "]";
}

}  // namespace

std::string StagingRoot(const storage::ObjectStore& store) { return store.Root() + "/.spark"; }

Result<void> RemoveStaged(storage::ObjectStore& store, const std::string& folder, Micros before) {
  bool is_empty = true;
  for (const storage::StoredFile& file : PODIUM_TRY(store.List(folder))) {
    is_empty &= file.modified < before;
    if (file.modified < before) PODIUM_TRY(store.Remove(file.location));
  }
  std::error_code ignored;
  if (is_empty && !storage::IsRemote(folder)) fs::remove_all(store.EnginePath(folder), ignored);
  return {};
}

Result<Parts> StageLocally(lake::Services services, const std::string& query,
                           const std::string& folder) {
  const sql::EmbeddedScope embedded(services.engine);
  std::vector<std::string> casts;
  for (const sql::Column& column : lake::AsStored(PODIUM_TRY(services.engine.Describe(query)))) {
    const std::string type = column.type.ToSql();
    const size_t place = casts.size() + 1;
    casts.push_back(PODIUM_SQL("#{place}::{type} AS c{size}", place, type, casts.size()));
  }
  const storage::ScratchFolder file(PODIUM_TRY(ScratchFor(services.store, folder)));
  const int64_t rows = PODIUM_TRY(services.engine.Integer(PODIUM_SQL(
      "COPY (SELECT {casts} FROM {query}) TO {path} (FORMAT parquet, COMPRESSION snappy)",
      Join(casts, ", "), sql::Enclose(query), sql::QuoteText(file.path()))));
  if (rows == 0) return Parts();
  const std::string location = Format("{}/{}.parquet", folder, RandomUuid());
  PODIUM_TRY(services.store.Adopt(file.path(), location));
  return Parts{{services.store.EnginePath(location), rows}};
}

Result<Parts> ListParts(lake::Services services, const std::string& folder) {
  Parts parts;
  for (const storage::StoredFile& file : PODIUM_TRY(services.store.List(folder))) {
    const std::string name = file.location.substr(folder.size());
    // A task that was lost may have left an attempt in `_temporary`.
    if (!name.ends_with(".parquet") || name.contains("/_")) continue;
    const int shard =
        name.starts_with(kShardFolder) ? std::stoi(name.substr(kShardFolder.size())) : 0;
    parts.push_back({services.store.EnginePath(file.location), 0, shard});
  }
  if (parts.empty()) return parts;
  std::map<std::string, int64_t> counts;
  for (const auto& row : PODIUM_TRY(services.engine.Texts(PODIUM_SQL(
           "SELECT file_name, num_rows FROM parquet_file_metadata({parts})", PathList(parts))))) {
    counts[*row[0]] = std::stoll(*row[1]);
  }
  for (Part& part : parts) part.rows = counts.at(part.path);
  std::erase_if(parts, [](const Part& part) { return part.rows == 0; });
  return parts;
}

std::string ReadSql(std::span<const Part> parts, const std::vector<sql::Column>& columns,
                    bool in_order) {
  if (parts.empty()) return sql::EmptyRelation(columns).SelectAll();
  std::vector<std::string> casts;
  casts.reserve(columns.size());
  for (const sql::Column& column : columns) {
    const std::string type = column.type.ToSql();
    casts.push_back(PODIUM_SQL("part.c{size}::{type} AS {name}", casts.size(), type,
                               sql::QuoteName(column.name)));
  }
  const char* const order = in_order ? " ORDER BY part.file_index, part.file_row_number" : "";
  return PODIUM_SQL(
      "SELECT {casts} FROM read_parquet({parts}, hive_partitioning = false) AS part{order}",
      Join(casts, ", "), PathList(parts), order);
}

Result<std::string> ScratchFor(const storage::ObjectStore& store, const std::string& folder) {
  std::error_code problem;
  std::string path = storage::IsRemote(folder) ? fs::temp_directory_path(problem).string()
                                               : store.EnginePath(folder);
  if (!problem) fs::create_directories(path, problem);
  if (!problem) return path;
  return Fail(Code::kIo, Format("cannot create {}: {}", path, problem.message()));
}

}  // namespace podium::spark
