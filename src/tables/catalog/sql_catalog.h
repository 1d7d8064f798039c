#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "tables/iceberg/catalog.h"

namespace podium::catalog {

/// Runs statements that SQLite and PostgreSQL both know. Parameters are `?1`, `?2`…
class Statements {
 public:
  /// Values as text; null reads as empty.
  using Rows = std::vector<std::vector<std::string>>;

  virtual ~Statements() = default;

  virtual Result<Rows> Run(const std::string& sql,
                           std::initializer_list<std::string_view> parameters) = 0;

  /// A row with each column's name, in lower case; none if the table is missing.
  virtual Result<Rows> ColumnsOf(std::string_view table) = 0;
};

/// Where a SQL catalog's rows are kept. One thread at a time.
class Database {
 public:
  /// It may be called again, if its first transaction came to nothing.
  using Work = std::function<Result<void>(Statements&)>;

  virtual ~Database() = default;

  [[nodiscard]] virtual Result<void> Read(const Work& work) = 0;

  /// Runs `work` in a transaction, and commits it durably unless it fails.
  /// kOutcomeUnknown: it may have been committed. After any other error it was not.
  [[nodiscard]] virtual Result<void> Write(const Work& work) = 0;
};

enum class Access { kReadOnly, kReadWrite };

/// A catalog in the layout of Iceberg's JDBC catalog and PyIceberg's SqlCatalog.
/// The levels of a namespace are joined with dots.
class SqlCatalog : public iceberg::Catalog {
 public:
  using Properties = std::map<std::string, std::string>;

  /// kReadWrite creates the catalog's tables if they are missing.
  static Result<std::unique_ptr<SqlCatalog>> Open(std::unique_ptr<Database> database,
                                                  std::string name, Access access);

  Result<iceberg::Listing> List() override;
  Result<std::optional<std::string>> Find(const iceberg::TableName& name) override;
  Result<void> Apply(std::span<const iceberg::Swap> swaps) override;

  /// Those that were created, and those that hold a table.
  [[nodiscard]] Result<std::map<std::string, Properties>> ListNamespaces();

  /// kConflict if it exists.
  [[nodiscard]] Result<void> CreateNamespace(const std::string& space,
                                             const Properties& properties);

  [[nodiscard]] Result<void> UpdateNamespace(const std::string& space, const Properties& set,
                                             const std::vector<std::string>& removed);

  /// kConflict if it holds a table or a view.
  [[nodiscard]] Result<void> DropNamespace(const std::string& space);

 private:
  SqlCatalog(std::unique_ptr<Database> database, std::string name)
      : database_(std::move(database)), name_(std::move(name)) {}

  Result<Statements::Rows> SelectTables(std::string_view rest,
                                        std::initializer_list<std::string_view> parameters);
  Result<void> Write(const Database::Work& work);

  std::mutex mutex_;
  std::unique_ptr<Database> database_;
  std::string name_;
};

}  // namespace podium::catalog
