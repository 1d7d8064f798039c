#include "tables/formats/common.h"

#include <charconv>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/storage/local_store.h"

namespace podium::formats {
namespace {

Result<void> CountRows(lake::Services services, std::vector<iceberg::DataFile>& files) {
  std::multimap<std::string, iceberg::DataFile*> uncounted;
  std::vector<std::string> paths;
  for (iceberg::DataFile& file : files) {
    if (file.record_count >= 0) continue;
    const auto entry = uncounted.emplace(services.store.EnginePath(file.path), &file);
    paths.push_back(entry->first);
  }
  if (paths.empty()) return {};
  const sql::TextRows counts = PODIUM_TRY(services.engine.Texts(PODIUM_SQL(
      "SELECT file_name, num_rows FROM parquet_file_metadata({paths})", sql::QuotePaths(paths))));
  for (const auto& row : counts) {
    for (auto [entry, end] = uncounted.equal_range(row[0].value_or("")); entry != end; ++entry) {
      entry->second->record_count = ParseDigits(row[1].value_or("")).value_or(-1);
    }
  }
  return {};
}

}  // namespace

std::string_view NameOf(std::string_view location) {
  return location.substr(location.rfind('/') + 1);
}

std::string_view FolderOf(std::string_view location) {
  return location.substr(0, location.contains('/') ? location.rfind('/') : 0);
}

std::optional<std::string_view> PathUnder(std::string_view folder, std::string_view location) {
  if (!location.starts_with(folder) || !location.substr(folder.size()).starts_with('/')) return {};
  return location.substr(folder.size() + 1);
}

std::optional<int64_t> ParseDigits(std::string_view text) {
  constexpr int64_t kLimit = 1'000'000'000'000'000'000;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || text[0] == '-' || number >= kLimit) return {};
  return number;
}

Result<void> CheckFieldNames(const std::vector<iceberg::Field>& fields) {
  if (fields.empty()) return Unsupported("a row or struct with no fields");
  std::set<std::string> seen;
  for (const iceberg::Field& field : fields) {
    if (field.name.empty() || field.name.contains('\0') ||
        !seen.insert(ToLower(field.name)).second) {
      return Unsupported(
          Format("an empty or repeated column name, `{}`", Abbreviate(field.name, 60)));
    }
    if (field.type.IsNested()) PODIUM_TRY(CheckFieldNames(field.type.fields));
  }
  return {};
}

Result<lake::Slices> WholeFiles(lake::Services services, std::vector<iceberg::DataFile> files,
                                const std::shared_ptr<const lake::NameMapping>& mapping) {
  PODIUM_TRY(CountRows(services, files));
  lake::Slices slices;
  slices.reserve(files.size());
  for (iceberg::DataFile& file : files) {
    if (file.record_count < 0) return Fail(Code::kCorrupt, "cannot count the rows of " + file.path);
    if (!std::in_range<uint32_t>(file.record_count)) {
      return Unsupported("a file of over 4 billion rows");
    }
    slices.push_back(lake::Slice::Whole(std::move(file), slices.size()));
    slices.back().mapping = mapping;
  }
  return slices;
}

Result<void> SyncFolder(std::string_view location) {
  const std::string path = storage::LocalPath(location);
  if (!path.starts_with('/')) return {};
  Result<void> synced = storage::Disk::Real().Sync(path);
  return !synced && synced.error().code == Code::kNotFound ? Result<void>() : synced;
}

Result<void> RemoveDurably(storage::ObjectStore& store, const std::string& location) {
  PODIUM_TRY(store.Remove(location));
  return SyncFolder(FolderOf(location));
}

}  // namespace podium::formats
