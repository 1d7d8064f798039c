#include "tables/catalog/sqlite_catalog.h"

#include <unistd.h>

#include <filesystem>
#include <optional>
#include <tuple>

#include "base/text.h"
#include "io/storage/disk.h"
#include "tables/catalog/sqlite_connection.h"

namespace podium::catalog {
namespace {

class SqliteFile : public Database {
 public:
  /// With no `writer`, it is read-only.
  SqliteFile(std::string path, std::optional<SqliteConnection> writer)
      : path_(std::move(path)), writer_(std::move(writer)) {}

  Result<void> Read(const Work& work) override {
    if (writer_) return work(*writer_);
    SqliteConnection reader = PODIUM_TRY(SqliteConnection::OpenForReading(path_));
    return work(reader);
  }

  Result<void> Write(const Work& work) override {
    if (!writer_) return Fail(Code::kIo, Format("the catalog {} is open only for reading", path_));
    PODIUM_TRY(writer_->Run("BEGIN IMMEDIATE"));
    Result<void> result = work(*writer_);
    if (result) {
      result = writer_->Run("COMMIT").transform([](const auto&) {});
      // After a failed sync the transaction may still be whole in the log, and be recovered.
      if (!result && result.error().code != Code::kBusy)
        result.error().code = Code::kOutcomeUnknown;
    }
    // This fails, harmlessly, where SQLite has rolled back already.
    if (!result) std::ignore = writer_->Run("ROLLBACK");
    return result;
  }

 private:
  std::string path_;
  std::optional<SqliteConnection> writer_;
};

}  // namespace

Result<std::unique_ptr<SqlCatalog>> OpenSqliteCatalog(const std::string& path,
                                                      const std::string& catalog_name,
                                                      Access access) {
  if (access == Access::kReadOnly) {
    if (::access(path.c_str(), R_OK) != 0) return storage::SystemError("open the catalog", path);
    PODIUM_TRY(SqliteConnection::OpenForReading(path));
    return SqlCatalog::Open(std::make_unique<SqliteFile>(path, std::nullopt), catalog_name, access);
  }
  auto file =
      std::make_unique<SqliteFile>(path, PODIUM_TRY(SqliteConnection::OpenForWriting(path)));
  auto catalog = PODIUM_TRY(SqlCatalog::Open(std::move(file), catalog_name, access));
  // At every open. A process that died may have left the file's name, or a whole commit in its log,
  // unsynced, and this one removes files on the strength of that commit.
  if (const std::string log = path + "-wal"; ::access(log.c_str(), F_OK) == 0) {
    PODIUM_TRY(storage::Disk::Real().Sync(log));
  }
  PODIUM_TRY(storage::Disk::Real().Sync(std::filesystem::path(path).remove_filename() / "."));
  return catalog;
}

}  // namespace podium::catalog
