#include "tables/formats/nearby_catalogs.h"

#include <filesystem>

#include "io/storage/object_service.h"
#include "io/storage/object_store.h"
#include "tables/catalog/sqlite_connection.h"

namespace podium::formats {
namespace {

namespace fs = std::filesystem;

/// The namespace's, the warehouse's, and the one that holds the warehouse.
constexpr int kFoldersAbove = 3;

bool IsNamedAsSqlite(const fs::path& file) {
  const fs::path ending = file.extension();
  return ending == ".db" || ending == ".sqlite" || ending == ".sqlite3";
}

void AddNamedFiles(const fs::path& database, const fs::path& metadata_folder,
                   std::vector<std::string>& names) {
  auto connection = catalog::SqliteConnection::OpenForReading(database);
  if (!connection) return;
  const auto rows = connection->Run("SELECT metadata_location FROM iceberg_tables");
  if (!rows) return;
  for (const std::vector<std::string>& row : *rows) {
    const fs::path file = storage::LocalPath(row[0]);
    std::error_code ignored;
    if (fs::equivalent(file.parent_path(), metadata_folder, ignored))
      names.push_back(file.filename());
  }
}

}  // namespace

std::vector<std::string> NamedByNearbyCatalogs(const std::string& table_folder) {
  std::vector<std::string> names;
  if (storage::IsRemote(table_folder)) return names;
  fs::path folder = storage::LocalPath(table_folder);
  const fs::path metadata_folder = folder / "metadata";
  for (int level = 0; level < kFoldersAbove; ++level) {
    folder = folder.parent_path();
    std::error_code problem;
    for (fs::directory_iterator entry(folder, problem), end; !problem && entry != end;
         entry.increment(problem)) {
      if (std::error_code ignored; IsNamedAsSqlite(*entry) && entry->is_regular_file(ignored))
        AddNamedFiles(*entry, metadata_folder, names);
    }
  }
  return names;
}

}  // namespace podium::formats
