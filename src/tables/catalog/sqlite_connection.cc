#include "tables/catalog/sqlite_connection.h"

#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/text.h"
#include "io/http/percent.h"

namespace podium::catalog {
namespace {

bool HasBytes(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_size > 0;
}

}  // namespace

Result<SqliteConnection> SqliteConnection::Open(const std::string& path, std::string_view options) {
  const std::string uri = Format("{}{}?{}", path.starts_with('/') ? "file://" : "file:./",
                                 http::PercentEncode(path, "/"), options);
  sqlite3* database = nullptr;
  const int status =
      sqlite3_open_v2(uri.c_str(), &database,
                      SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  SqliteConnection connection(path, {database, sqlite3_close});
  if (status != SQLITE_OK) return connection.LastError();
  sqlite3_busy_timeout(database, kBusyTimeoutMillis);
  return connection;
}

Result<SqliteConnection> SqliteConnection::OpenForWriting(const std::string& path) {
  SqliteConnection connection = PODIUM_TRY(Open(path, "mode=rwc"));
  // A reader that cannot write the folder can share the log's files, but cannot create them.
  int persist = 1;
  sqlite3_file_control(connection.database_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
  PODIUM_TRY(connection.Run("PRAGMA synchronous = FULL"));
  PODIUM_TRY(connection.Run("PRAGMA journal_size_limit = 0"));
  // In pages. By default, the log of a server's catalog would grow to 4 MB.
  PODIUM_TRY(connection.Run("PRAGMA wal_autocheckpoint = 100"));
  PODIUM_TRY(connection.UseWriteAheadLog());
  return connection;
}

Result<SqliteConnection> SqliteConnection::OpenForReading(const std::string& path) {
  SqliteConnection shared = PODIUM_TRY(Open(path, "mode=ro"));
  const Result<Rows> probe = shared.Run("PRAGMA schema_version");
  if (probe) return shared;
  // A writer died while it made the file, and only a connection that may write can undo its work.
  if (sqlite3_extended_errcode(shared.database_.get()) == SQLITE_READONLY_ROLLBACK) {
    PODIUM_TRY(PODIUM_TRY(Open(path, "mode=rw")).Run("PRAGMA schema_version"));
    return Open(path, "mode=ro");
  }
  const int cause = sqlite3_errcode(shared.database_.get());
  const bool lacks_log_files = cause == SQLITE_CANTOPEN || cause == SQLITE_READONLY;
  if (!lacks_log_files || HasBytes(path + "-journal")) return std::unexpected(probe.error());

  // A live writer would have made those files, so there is none to lock out.
  if (!HasBytes(path + "-wal")) return Open(path, "mode=ro&immutable=1");
  SqliteConnection alone = PODIUM_TRY(Open(path, "mode=ro&vfs=unix-none"));
  PODIUM_TRY(alone.Run("PRAGMA locking_mode = EXCLUSIVE"));  // Indexes the log in memory.
  return alone;
}

// SQLite's own waiting does not cover two connections that both switch a new file.
Result<void> SqliteConnection::UseWriteAheadLog() {
  constexpr int kPauseMillis = 5;
  sqlite3_busy_timeout(database_.get(), 0);
  Result<Rows> mode;
  for (int waited = 0; waited <= kBusyTimeoutMillis; waited += sqlite3_sleep(kPauseMillis)) {
    mode = Run("PRAGMA journal_mode = WAL");
    if (mode || mode.error().code != Code::kBusy) break;
  }
  sqlite3_busy_timeout(database_.get(), kBusyTimeoutMillis);
  if (!mode) return std::unexpected(mode.error());
  return {};
}

Result<SqliteConnection::Rows> SqliteConnection::Run(
    const std::string& sql, std::initializer_list<std::string_view> parameters) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    return LastError();
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> cleanup(statement,
                                                                           sqlite3_finalize);
  int index = 0;
  for (const std::string_view text : parameters) {
    if (sqlite3_bind_text64(statement, ++index, text.empty() ? "" : &text.front(), text.size(),
                            nullptr, SQLITE_UTF8) != SQLITE_OK) {
      return LastError();
    }
  }
  Rows rows;
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    std::vector<std::string>& row = rows.emplace_back(sqlite3_column_count(statement));
    for (int i = 0; i < std::ssize(row); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
      if (text != nullptr) row[i].assign(text, sqlite3_column_bytes(statement, i));
    }
  }
  if (status != SQLITE_DONE) return LastError();
  return rows;
}

Result<SqliteConnection> SqliteConnection::OpenImage(const std::string& name,
                                                     std::string_view bytes) {
  SqliteConnection connection = PODIUM_TRY(Open("image", "mode=memory"));
  connection.path_ = name;
  if (bytes.empty()) return connection;
  auto* copy = static_cast<unsigned char*>(sqlite3_malloc64(bytes.size()));
  PODIUM_CHECK(copy != nullptr);
  std::ranges::copy(bytes, copy);
  // These two bytes say that a file copied from a local lake has a log, which memory cannot have.
  if (bytes.size() > 19) copy[18] = copy[19] = 1;
  if (sqlite3_deserialize(
          connection.database_.get(), "main", copy, std::ssize(bytes), std::ssize(bytes),
          SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE) != SQLITE_OK) {
    return connection.LastError();
  }
  return connection;
}

Result<std::string> SqliteConnection::Image() const {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> bytes(
      sqlite3_serialize(database_.get(), "main", &size, 0), sqlite3_free);
  if (bytes == nullptr) return LastError();
  return std::string(reinterpret_cast<const char*>(bytes.get()), size);
}

std::unexpected<Error> SqliteConnection::LastError() const {
  std::string message =
      Format("cannot use the catalog {}: {}", path_, sqlite3_errmsg(database_.get()));
  int status = sqlite3_errcode(database_.get());
  // SQLite says "full" only of a failed write of pages, and else leaves the cause out.
  const int cause = sqlite3_system_errno(database_.get());
  if (status == SQLITE_IOERR && cause != 0) {
    message += Format(" ({})", std::generic_category().message(cause));
    if (cause == ENOSPC || cause == EDQUOT) status = SQLITE_FULL;
  }
  switch (status) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return Fail(Code::kBusy, std::move(message), "wait for the other program that is writing it");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return Fail(Code::kCorrupt, std::move(message), "restore the file from a backup");
    case SQLITE_FULL:
      return Fail(Code::kIo, std::move(message), "free some disk space and run again");
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
      return Fail(Code::kIo, std::move(message),
                  "check that its folder exists, the permissions of both, and the free space");
    default:
      return Fail(Code::kIo, std::move(message));
  }
}

}  // namespace podium::catalog
