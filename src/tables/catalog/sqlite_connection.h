#pragma once

#include <memory>
#include <string>

#include "tables/catalog/sql_catalog.h"

struct sqlite3;

namespace podium::catalog {

/// How long a statement waits for another connection's lock before it fails with kBusy.
inline constexpr int kBusyTimeoutMillis = 10'000;

/// An open SQLite database. For one thread at a time.
class SqliteConnection final : public Statements {
 public:
  /// Creates the file if needed, and puts it in write-ahead mode with a sync at each commit.
  static Result<SqliteConnection> OpenForWriting(const std::string& path);

  /// Needs no right to write. Use it for one read and close it: where it cannot share SQLite's
  /// locks, it does not see later commits.
  static Result<SqliteConnection> OpenForReading(const std::string& path);

  /// A database in memory that starts as a file's `bytes`, which may be none. Errors call it
  /// `name`.
  static Result<SqliteConnection> OpenImage(const std::string& name, std::string_view bytes);

  /// What the database's file would hold.
  [[nodiscard]] Result<std::string> Image() const;

  /// Runs one statement.
  Result<Rows> Run(const std::string& sql,
                   std::initializer_list<std::string_view> parameters) override;
  Result<Rows> Run(const std::string& sql) { return Run(sql, {}); }

  Result<Rows> ColumnsOf(std::string_view table) override {
    return Run("SELECT lower(name) FROM pragma_table_info(?1)", {table});
  }

 private:
  using Handle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

  SqliteConnection(std::string path, Handle database)
      : path_(std::move(path)), database_(std::move(database)) {}

  static Result<SqliteConnection> Open(const std::string& path, std::string_view options);
  Result<void> UseWriteAheadLog();
  [[nodiscard]] std::unexpected<Error> LastError() const;

  std::string path_;
  Handle database_;
};

}  // namespace podium::catalog
