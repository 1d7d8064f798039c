#include "io/sql/handles.h"

#include <nlohmann/json.hpp>

#include "base/memory_budget.h"
#include "base/random.h"
#include "base/text.h"

namespace podium::sql {
namespace {

/// Separates the parts of an error that passes through DuckDB. No query can know it.
const std::string& ReportMark() {
  static const std::string mark = RandomUuid();
  return mark;
}

}  // namespace

std::string ReportOf(const Error& error) {
  return Format("{0}{1}{0}{2}{0}{3}{0}", ReportMark(), static_cast<int>(error.code),
                EscapeInvalidUtf8(error.message), EscapeInvalidUtf8(error.hint));
}

std::unexpected<Error> SqlError(const char* report, std::optional<size_t>* offset) {
  std::string text = report != nullptr ? report : "the query failed";
  std::string type;
  if (offset != nullptr) offset->reset();
  // A syntax error in a statement that is split off has this before its JSON.
  constexpr std::string_view kPrefix = "Parser Error: ";
  if (text.starts_with(kPrefix)) text.erase(0, kPrefix.size());
  if (const auto json = nlohmann::json::parse(text, nullptr, false); json.is_object()) {
    text = json.value("exception_message", text);
    type = json.value("exception_type", "");
    const std::string position = json.value("position", "");
    if (offset != nullptr && !position.empty())
      *offset = std::strtoull(position.c_str(), nullptr, 10);
  }
  if (const std::vector<std::string> parts = Split(text, ReportMark()); parts.size() == 5) {
    return Fail(static_cast<Code>(std::stoi(parts[1])), parts[2], parts[3]);
  }
  text = text.substr(0, text.find("\n\nLINE "));

  // The first line gives the cause, and the rest gives candidates or advice.
  const size_t line_end = std::min(text.find('\n'), text.size());
  std::string hint = ReplaceAll(std::string(Trim(text.substr(line_end))), "\t", "  ");
  if (type == "Out of Memory") {
    return Fail(Code::kOutOfMemory, "out of memory: " + text.substr(0, line_end),
                "raise `memory_limit` in podium.yaml");
  }
  if (text.contains("No space left on device")) hint = "free some disk space and run again";
  return Fail(Code::kSql, text.substr(0, line_end), Abbreviate(hint, 600));
}

Result<Connection> Connect(void* database) {
  Connection connection;
  if (duckdb_connect(static_cast<duckdb_database>(database), connection.address()) == DuckDBError) {
    return Fail(Code::kSql, "cannot connect to DuckDB");
  }
  PODIUM_TRY(
      RunSql(connection, "SET errors_as_json = true; SET enable_progress_bar_print = false"));
  if (const std::optional<int64_t> limit = MemoryLimit()) {
    // DuckDB counts 16 bytes for a text of any length, in the rows that wait to be fetched.
    constexpr int64_t kLimitPerByteBuffered = 8000;
    PODIUM_TRY(RunSql(connection, Format("SET streaming_buffer_size = '{}B'",
                                         std::max<int64_t>(*limit / kLimitPerByteBuffered, 1))));
  }
  return connection;
}

std::optional<std::string> ReadSetting(const Connection& connection, const std::string& name) {
  Owned<duckdb_client_context, duckdb_destroy_client_context> context;
  duckdb_connection_get_client_context(connection.get(), context.address());
  const Owned<duckdb_value, duckdb_destroy_value> value(
      duckdb_client_context_get_config_option(context.get(), name.c_str(), nullptr));
  if (value.get() == nullptr || duckdb_is_null_value(value.get())) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> text(duckdb_get_varchar(value.get()), duckdb_free);
  return text.get();
}

Result<QueryResult> RunSql(const Connection& connection, const std::string& sql,
                           std::optional<size_t>* offset) {
  QueryResult result;
  if (duckdb_query(connection.get(), sql.c_str(), result.address()) != DuckDBError) return result;
  return SqlError(duckdb_result_error(result.address()), offset);
}

Result<Prepared> PrepareSql(const Connection& connection, const std::string& sql,
                            std::optional<size_t>* offset) {
  Prepared prepared;
  const AllocationGuard guard;  // Constant expressions are computed here.
  if (duckdb_prepare(connection.get(), sql.c_str(), prepared.address()) != DuckDBError)
    return prepared;
  return SqlError(duckdb_prepare_error(prepared.get()), offset);
}

Result<QueryResult> RunPrepared(const Prepared& statement) {
  QueryResult result;
  if (duckdb_execute_prepared(statement.get(), result.address()) != DuckDBError) return result;
  return SqlError(duckdb_result_error(result.address()));
}

Result<void> StreamPrepared(const Prepared& statement,
                            const std::function<Result<void>(void* chunk)>& visit) {
  QueryResult result;
  if (duckdb_execute_prepared_streaming(statement.get(), result.address()) == DuckDBError) {
    return SqlError(duckdb_result_error(result.address()));
  }
  while (true) {
    const Chunk chunk(duckdb_fetch_chunk(result.get()));
    if (chunk.get() == nullptr) break;
    PODIUM_TRY(visit(chunk.get()));
  }
  if (const char* report = duckdb_result_error(result.address())) return SqlError(report);
  return {};
}

}  // namespace podium::sql
