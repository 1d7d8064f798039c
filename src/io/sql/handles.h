#pragma once

// DuckDB's C handles, for this folder only.

#include <duckdb.h>

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"
#include "io/sql/type.h"

namespace podium::sql {

/// Owns a handle that `Destroy` frees through its address.
template <typename Handle, void (*Destroy)(Handle*)>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() { Destroy(&handle_); }

  [[nodiscard]] Handle get() const { return handle_; }
  [[nodiscard]] Handle* address() { return &handle_; }

 private:
  Handle handle_{};
};

using Chunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using Connection = Owned<duckdb_connection, duckdb_disconnect>;
using LogicalType = Owned<duckdb_logical_type, duckdb_destroy_logical_type>;
using Prepared = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;
using QueryResult = Owned<duckdb_result, duckdb_destroy_result>;

Type FromLogicalType(const LogicalType& type);
LogicalType ToLogicalType(const Type& type);
std::vector<Column> ResultColumns(QueryResult& result);

/// Turns DuckDB's report of a failure into an error, and finds the byte that it points at.
std::unexpected<Error> SqlError(const char* report, std::optional<size_t>* offset = nullptr);

/// What a function tells DuckDB, for `SqlError` to give back `error` itself.
std::string ReportOf(const Error& error);

/// A connection with Podium's session settings.
Result<Connection> Connect(void* database);

/// Runs no statement. Nothing if there is no such setting, or it is null.
std::optional<std::string> ReadSetting(const Connection& connection, const std::string& name);

/// A failure's byte goes to `offset`, as above.
Result<QueryResult> RunSql(const Connection& connection, const std::string& sql,
                           std::optional<size_t>* offset = nullptr);
Result<Prepared> PrepareSql(const Connection& connection, const std::string& sql,
                            std::optional<size_t>* offset = nullptr);
Result<QueryResult> RunPrepared(const Prepared& statement);

/// Hands each chunk to `visit` as it is computed.
Result<void> StreamPrepared(const Prepared& statement,
                            const std::function<Result<void>(void* chunk)>& visit);

}  // namespace podium::sql
