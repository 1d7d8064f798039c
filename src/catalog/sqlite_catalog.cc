#include "catalog/sqlite_catalog.h"

#include <unistd.h>

#include <mutex>
#include <tuple>

#include "base/text.h"
#include "catalog/sqlite_connection.h"
#include "storage/disk.h"

namespace podium::catalog {
namespace {

using iceberg::CatalogEntry;
using iceberg::Swap;
using iceberg::TableName;
using Rows = SqliteConnection::Rows;

constexpr const char* kCreateTables = R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
  catalog_name VARCHAR(255) NOT NULL,
  table_namespace VARCHAR(255) NOT NULL,
  table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000),
  previous_metadata_location VARCHAR(1000),
  iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name)))";

constexpr const char* kCreateNamespaces =
    R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
  catalog_name VARCHAR(255) NOT NULL,
  namespace VARCHAR(255) NOT NULL,
  property_key VARCHAR(255) NOT NULL,
  property_value VARCHAR(1000),
  PRIMARY KEY (catalog_name, namespace, property_key)))";

/// Which columns `iceberg_tables` has. Another program may add `iceberg_type` at any time.
enum class Layout { kMissing, kUntyped, kTyped };

Result<Layout> ReadLayout(SqliteConnection& connection) {
  const Rows columns =
      PODIUM_TRY(connection.Run("SELECT lower(name) FROM pragma_table_info('iceberg_tables')"));
  for (const auto& column : columns) {
    if (column[0] == "iceberg_type") return Layout::kTyped;
  }
  return columns.empty() ? Layout::kMissing : Layout::kUntyped;
}

/// The rest of a WHERE clause that leaves views out.
std::string_view OnlyTables(Layout layout) {
  return layout == Layout::kTyped ? "AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "";
}

class SqliteCatalog : public iceberg::Catalog {
 public:
  /// With no `writer`, the catalog is read-only.
  SqliteCatalog(std::string path, std::string name, std::optional<SqliteConnection> writer)
      : path_(std::move(path)), name_(std::move(name)), writer_(std::move(writer)) {}

  Result<std::vector<CatalogEntry>> List() override {
    const Rows rows = PODIUM_TRY(Select("ORDER BY table_namespace, table_name", {name_}));
    std::vector<CatalogEntry> entries;
    entries.reserve(rows.size());
    for (const auto& row : rows) entries.push_back({{row[0], row[1]}, row[2]});
    return entries;
  }

  Result<std::optional<std::string>> Find(const TableName& name) override {
    const Rows rows = PODIUM_TRY(
        Select("AND table_namespace = ? AND table_name = ?", {name_, name.space, name.name}));
    if (rows.empty()) return std::nullopt;
    return rows[0][2];
  }

  Result<void> Apply(std::span<const Swap> swaps) override {
    if (!writer_) return Fail(Code::kIo, Format("the catalog {} is open only for reading", path_));
    const std::scoped_lock lock(mutex_);
    PODIUM_TRY(writer_->Run("BEGIN IMMEDIATE"));
    Result<void> result = SwapAndCommit(swaps);
    // This fails, harmlessly, where SQLite has rolled back already.
    if (!result) std::ignore = writer_->Run("ROLLBACK");
    return result;
  }

 private:
  Result<Rows> Select(std::string_view rest, std::initializer_list<std::string_view> parameters) {
    const std::scoped_lock lock(mutex_);
    std::optional<SqliteConnection> reader;
    if (!writer_) reader = PODIUM_TRY(SqliteConnection::OpenForReading(path_));
    SqliteConnection& connection = writer_ ? *writer_ : *reader;
    const Layout layout = PODIUM_TRY(ReadLayout(connection));
    if (layout == Layout::kMissing) return Rows();
    return connection.Run(
        Format("SELECT table_namespace, table_name, metadata_location FROM iceberg_tables "
               "WHERE catalog_name = ? AND metadata_location IS NOT NULL {} {}",
               OnlyTables(layout), rest),
        parameters);
  }

  Result<void> SwapAndCommit(std::span<const Swap> swaps) {
    const Layout layout = PODIUM_TRY(ReadLayout(*writer_));
    for (const Swap& swap : swaps) {
      PODIUM_TRY(swap.base ? Update(swap, layout) : Insert(swap, layout));
    }
    Result<Rows> committed = writer_->Run("COMMIT");
    if (committed) return {};
    // After a failed sync the transaction may still be whole in the log, and be recovered.
    if (committed.error().code != Code::kBusy) committed.error().code = Code::kOutcomeUnknown;
    return std::unexpected(committed.error());
  }

  Result<void> Update(const Swap& swap, Layout layout) {
    const char* action = swap.next.empty() ? "DELETE FROM iceberg_tables WHERE ?5 = '' AND"
                                           : "UPDATE iceberg_tables SET metadata_location = ?5, "
                                             "previous_metadata_location = ?4 WHERE";
    PODIUM_TRY(
        writer_->Run(Format("{} catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3 "
                            "AND metadata_location = ?4 {}",
                            action, OnlyTables(layout)),
                     {name_, swap.name.space, swap.name.name, *swap.base, swap.next}));
    if (writer_->changed_rows() == 1) return {};
    return Fail(Code::kConflict, Format("another writer changed `{}`", swap.name.ToString()),
                "run again");
  }

  Result<void> Insert(const Swap& swap, Layout layout) {
    const bool typed = layout == Layout::kTyped;
    PODIUM_TRY(writer_->Run(
        Format("INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
               "metadata_location{}) VALUES (?, ?, ?, ?{}) ON CONFLICT DO NOTHING",
               typed ? ", iceberg_type" : "", typed ? ", 'TABLE'" : ""),
        {name_, swap.name.space, swap.name.name, swap.next}));
    if (writer_->changed_rows() != 1) {
      return Fail(Code::kConflict,
                  Format("a table or view named `{}` already exists", swap.name.ToString()));
    }
    PODIUM_TRY(writer_->Run(
        "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "
        "property_value) VALUES (?, ?, 'exists', 'true') ON CONFLICT DO NOTHING",
        {name_, swap.name.space}));
    return {};
  }

  std::string path_;
  std::string name_;
  std::mutex mutex_;
  std::optional<SqliteConnection> writer_;
};

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

}  // namespace

Result<std::unique_ptr<iceberg::Catalog>> OpenSqliteCatalog(const std::string& path,
                                                            const std::string& catalog_name,
                                                            Access access) {
  if (access == Access::kReadOnly) {
    if (::access(path.c_str(), R_OK) != 0) return storage::SystemError("open the catalog", path);
    PODIUM_TRY(SqliteConnection::OpenForReading(path));
    return std::make_unique<SqliteCatalog>(path, catalog_name, std::nullopt);
  }
  SqliteConnection writer = PODIUM_TRY(SqliteConnection::OpenForWriting(path));
  PODIUM_TRY(writer.Run(kCreateNamespaces));
  PODIUM_TRY(writer.Run(kCreateTables));
  // At every open, because the process that created the file may have died before this.
  PODIUM_TRY(storage::Disk::Real().Sync(FolderOf(path)));
  return std::make_unique<SqliteCatalog>(path, catalog_name, std::move(writer));
}

}  // namespace podium::catalog
